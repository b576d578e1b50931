"""Opt-in: TICKRUNNER_TEST_MODEL_URL names an OpenAI-compatible server, as http://127.0.0.1:8080/v1.

These show that the plumbing fits a real server. They ask little of the model's judgement.
"""

import os

import pytest

from support.agents import agent_jobs

URL = os.environ.get("TICKRUNNER_TEST_MODEL_URL")
MODEL = f"local:{os.environ.get('TICKRUNNER_TEST_MODEL', 'model')}"
JOB = {"model": MODEL, "base_url": URL, "max_output_tokens": 80, "max_budget_usd": 0.05}
PRICES = {MODEL: {"input": 1, "output": 1}}

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not URL, reason="needs TICKRUNNER_TEST_MODEL_URL"),
]


def test_a_collector_feeds_a_summariser(home):
    job = {"collector": "disk", "params": {"report": True, "max_percent": 100}, "silence": "never"}
    agent_jobs(home, JOB | job | {"prompt": "Summarise this in one sentence."}, prices=PRICES)
    entry = home.run("a")
    assert entry["status"] == "ok" and entry["output"]
    assert 0 < entry["usage"]["output_tokens"] <= 80 and 0 < entry["usage"]["cost_usd"] < 0.05


def test_the_model_calls_a_tool(home):
    job = {"prompt": "Run: echo hello", "enabled_toolsets": ["terminal"], "max_turns": 2}
    agent_jobs(home, JOB | job, prices=PRICES)
    assert home.run("a")["usage"]["turns"] == 2
    assert "── shell\nhello" in home.json("logs", "a")["stderr"]
