"""Other agents' command lines: stand-ins that print their documented shapes, and real Hermes."""

import json
import os
import shutil

import pytest

from fakes.models import error
from support.agents import agent_jobs, ending

STAND_IN = """#!/bin/sh
printf '%s\\n' "$@" > argv; cat > stdin; cat printed
cp usage.json "$RUNNER_OUTPUT_DIR"; exit $(cat exit_code)
"""
CLAUDE = {"subtype": "success", "is_error": False, "num_turns": 2, "total_cost_usd": 0.25}
CLAUDE |= {"result": "news", "usage": {"input_tokens": 5, "cache_read_input_tokens": 2}}
CODEX = [
    {"type": "item.completed", "item": {"type": "error", "message": "harmless"}},
    {"type": "item.completed", "item": {"type": "agent_message", "text": "news"}},
]
OPENCLAW = {"ok": True, "final": "news", "usage": {"input": 7, "cost": {"total": 0.25}}}


def run(home, name, printed, exit_code=0, failed=False, **job):
    home.write(f"bin/{name}", STAND_IN).chmod(0o755)
    events = printed if isinstance(printed, list) else [printed]
    home.write("printed", "\n".join(e if isinstance(e, str) else json.dumps(e) for e in events))
    home.write("usage.json", json.dumps({"failed": failed, "input_tokens": 7, "api_calls": 1}))
    home.write("exit_code", str(exit_code))
    agent_jobs(home, {"agent": name, "model": False} | job, path=f"{home.path}/bin:/usr/bin:/bin")
    return home.run("a")


@pytest.mark.parametrize(
    ("name", "printed", "cost"),
    [
        ("claude", ["an update is available", CLAUDE], 0.25),
        ("codex", [*CODEX, {"type": "turn.completed", "usage": {"input_tokens": 7}}], None),
        ("hermes", "news", None),
        ("openclaw", OPENCLAW, 0.25),
    ],
)
def test_a_success_gives_its_text_and_usage(home, name, printed, cost):
    entry = run(home, name, printed, prompt="--help; $(id)")
    assert (entry["output"], entry["usage"]["input_tokens"], entry["usage"]["cost_usd"]) == (
        "news",
        7,
        cost,
    )
    assert "\n--help; $(id)" in home.read("argv" if name == "hermes" else "stdin")


@pytest.mark.parametrize(
    ("name", "printed", "said"),
    [
        ("claude", CLAUDE | {"is_error": True, "result": "Credit balance is too low"}, "Credit"),
        ("claude", CLAUDE | {"permission_denials": [{"tool_name": "Bash"}]}, "denied Bash"),
        ("claude", CLAUDE | {"subtype": "error_max_turns", "result": None}, "max_turns"),
        ("claude", CLAUDE | {"result": ""}, "empty"),
        ("claude", "Please log in", "no result"),
        ("codex", [*CODEX, {"type": "turn.failed", "error": {"message": "Quota"}}], "Quota"),
        ("codex", CODEX, "no result"),
        ("hermes", "HTTP 402: pay up", "pay up"),
        ("openclaw", OPENCLAW | {"payloads": [{"isError": True, "text": "tool broke"}]}, "broke"),
    ],
)
def test_a_false_success_is_a_failure(home, name, printed, said):
    entry = run(home, name, printed, failed=True)
    assert (entry["status"], entry["deliveries"]) == ("failed", []) and said in entry["reason"]


def test_claude_is_given_the_caps_and_no_tools_for_collected_text(home):
    run(home, "claude", CLAUDE, command="echo page", max_turns=3, max_budget_usd=0.4)
    assert "--tools= --max-turns 3 --max-budget-usd 0.4000" in " ".join(home.read("argv").split())


def test_openclaw_has_a_silence_marker_of_its_own(home):
    assert run(home, "openclaw", OPENCLAW | {"final": "NOTHING_TO_REPORT"})["silent"]
    assert "NO_REPLY" not in home.read("stdin")


@pytest.mark.skipif(not shutil.which("hermes"), reason="needs hermes-agent")
@pytest.mark.slow
def test_the_real_hermes(home, models):
    model = {
        "provider": "custom",
        "default": "m",
        "base_url": f"{models.url}/v1",
        "api_key": models.key,
    }
    home.write("hermes/config.yaml", json.dumps({"model": model | {"context_length": 100_000}}))
    # It also looks things up on the internet, so all but loopback goes to a proxy that is not one.
    env = {"HOME": str(home.path), "HERMES_HOME": f"{home.path}/hermes", "NO_PROXY": "127.0.0.1"}
    env |= dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY"), models.url)
    job = {"agent": "hermes", "model": False, "command": "echo the page", "env": env}
    agent_jobs(home, job, path=f"{os.path.dirname(shutil.which('hermes'))}:/usr/bin:/bin")

    entry = home.run("a")
    assert (entry["output"], entry["usage"]["model"], entry["usage"]["turns"]) == (
        "summary",
        "m",
        1,
    )
    assert "the page" in models.prompt(0) and models.tools(0) == {"todo"}
    models.reply = lambda _: error(402, "Insufficient credits")
    assert ending(home.run("a")) == ("failed", "agent_failed")
