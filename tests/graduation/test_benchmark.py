"""Eleven jobs over 200 runs each, with a scripted model. `-s` shows the table in the docs."""

import re
from collections import Counter
from datetime import datetime, timedelta
from random import Random

import pytest

from graduation.simulated_jobs import JOBS
from runner.api import Operator
from runner.base.home import Home
from runner.features.graduation import sandbox
from support.agents import agent_jobs, alerts
from support.graduating import data_in, fenced

RUNS, WRITTEN_AFTER, PROMOTED_AFTER, FORMAT_CHANGES_AT = 200, 30, 40, 120
pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(1800),
    pytest.mark.skipif(not sandbox.works("/usr/bin:/bin"), reason="needs bubblewrap"),
]


def scripted(calls):
    def reply(body):
        instructions, task = (each["content"] for each in body["messages"])
        name, data = re.match(r'You are "(.*?)"', instructions)[1], data_in(task)
        if not task.startswith("Write a Python"):
            calls[name] += 1
            return JOBS[name].reply(data[0]) or "NO_REPLY"
        pairs = (re.match(r"Input:\n(.*)\n\nRight output:\n(.*)", each, re.DOTALL) for each in data)
        table = dict(pair.groups() for pair in pairs if pair)
        program = JOBS[name].program or f"print({table!r}[fed])"
        return fenced(f"import json, re, sys\nfed = sys.stdin.read().strip()\n{program}\n")

    return reply


def test_mechanical_jobs_graduate_with_the_same_messages_and_the_others_are_refused(home, models):
    calls, rng = Counter(), Random(18)
    models.reply, expected = scripted(calls), {name: [] for name in JOBS}
    inputs = {name: [] for name in JOBS}
    jobs = [{"name": name, "command": ["cat", f"state/{name}"]} for name in JOBS]
    agent_jobs(home, *(job | {"deliver": "local"} for job in jobs))

    def run(first, last):
        before = calls.copy()
        for number in range(first, last):
            for name, job in JOBS.items():
                home.write(f"state/{name}", fed := job.feed(rng, number))
                inputs[name].append(fed)
                expected[name].append(job.reply(fed))
            home.tick((datetime(2030, 1, 1) + timedelta(hours=number)).isoformat())
        return calls - before

    run(0, WRITTEN_AFTER)
    written = {name: home.cli("graduate", name, exits=None) for name in JOBS}
    graduates = [name for name, job in JOBS.items() if job.is_mechanical]
    assert [name for name in JOBS if not written[name].returncode] == graduates, written
    # A writer sees too few runs to pass with a table, so this one has all of them.
    table = dict(zip(inputs["memorised"], expected["memorised"], strict=True))
    home.write("scripts/table.py", f"import sys\nprint({table!r}.get(sys.stdin.read()[:-1], ''))")
    written["memorised"] = home.cli("graduate", "memorised", "--script", "table.py", exits=1)
    assert "by heart" in written["memorised"].stdout
    run(WRITTEN_AFTER, PROMOTED_AFTER)
    for name in graduates:
        home.cli("graduate", name, "--promote", "--yes")
    early, late = run(PROMOTED_AFTER, FORMAT_CHANGES_AT), run(FORMAT_CHANGES_AT, RUNS)

    for name in JOBS:
        entries = home.history(name)[::-1]
        assert [each["status"] for each in entries] == ["ok"] * RUNS
        assert outputs_of(home, name) == expected[name]
        sent = [[it["status"] for it in each["deliveries"]] for each in entries]
        assert sent == [["sent"] * bool(text) for text in expected[name]]
        said = written[name].stderr or written[name].stdout.splitlines()[-2]
        refusal = said.strip() * (name not in graduates)
        print(f"| {name} | {early[name] + late[name]} of {RUNS - PROMOTED_AFTER} | {refusal} |")
    for name in set(graduates) - {"format changes"}:
        assert early[name] + late[name] <= (RUNS - PROMOTED_AFTER) / 10
    assert early["format changes"] == 4 and late["format changes"] == RUNS - FORMAT_CHANGES_AT
    assert not alerts(home)


def outputs_of(home, name):
    operator = Operator(Home(home.path))
    return [operator.run(each["id"])["output"] for each in operator.history(name)][::-1]
