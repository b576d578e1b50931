"""`status`, `plan --week`, filters, `metrics` and `mcp`."""

import asyncio
import shutil
import subprocess

import pytest
from mcp import Client, StdioServerParameters

from fakes.models import Say
from support.agents import agent_jobs
from support.helpers import at
from support.warm.home import warmed


def test_status_exits_1_for_each_thing_that_needs_a_person(home):
    def attention():
        report = home.json("status", exits=None)
        assert home.cli("status", exits=None).returncode == (not report["ok"])
        return " ".join(report["attention"])

    home.add_job("a", schedule="0 8 * * *", command="[ -e fine ] && echo hi", deliver="file:state")
    home.tick(at("08:00", "2024-01-08"))
    assert all(
        words in attention() for words in ("No tick has arrived for", "is failing", "is overdue")
    )
    home.write("fine", "")
    home.cli("edit", "a", "--unset", "schedule")
    home.cli("tick", "--wait")
    home.run("a")
    assert attention() == "1 message is dead."
    home.cli("outbox", "drop", "--all")
    assert attention() == ""
    home.write("registry.json", "{")
    assert "registry is broken" in attention()


@pytest.mark.slow
def test_a_week_shows_pile_ups_clock_changes_and_expected_cost(home, models):
    scripts = [
        {
            "name": f"夜 {n} with a long name",
            "schedule": "30 2 * * *",
            "no_agent": True,
            "command": "true",
        }
        for n in range(9)
    ]
    agent_jobs(home, {"schedule": "0 8 * * *"}, *scripts, timezone="America/New_York")
    models.script.append(Say("hi", tokens=1000))
    cost = home.run("a")["usage"]["cost_usd"]
    week = home.json("plan", "--week", "--from", "2030-03-08")
    assert week["expected_cost_usd"] == pytest.approx(7 * cost, abs=1e-4)
    assert [pile["at"][11:16] for pile in week["pile_ups"]] == ["02:30", "03:00"]
    assert week["clock_changes"][0]["jobs"] == [job["name"] for job in scripts]
    shown = home.cli("plan", "--week", "--from", "2030-03-08").stdout
    assert "··1····· ··1·····" in shown and "go forward on Sun 10" in shown
    assert max(map(len, shown.splitlines())) <= 80


def test_list_and_history_filter_and_fit_80_columns(home):
    long = "a" * 100
    home.add_job(long, schedule="0 8,9 * * *", command=f"echo {long} >&2; false", tags=["x"])
    home.add_job("b", schedule="0 9 * * *", command="true")
    for clock in ("08:00", "09:00"):
        home.tick(at(clock))
    for command in ("list", "history"):
        assert max(map(len, home.cli(command).stdout.splitlines())) == 80
        key = "name" if command == "list" else "job"
        for flags in (["--tag", "x"], ["--status", "failed"], ["--until", at("08:30")]):
            assert {each[key] for each in home.json(command, *flags)} == {long}
    assert len(home.json("history", "--since", at("08:30"))) == 2


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool")
def test_promtool_accepts_the_metrics(home):
    home.add_job('we"ird \\ 名', schedule="0 8 * * *", command="false")
    home.tick(at("08:00"))
    home.cli("metrics", "--output", str(home.path / "runner.prom"))
    text = home.read("runner.prom")
    assert (
        'tickrunner_job_failing{name="we\\"ird \\\\ 名"} 1.0' in text
        and text == home.cli("metrics").stdout
    )
    checked = subprocess.run(
        ["promtool", "check", "metrics"], input=text, capture_output=True, text=True
    )
    assert (checked.returncode, checked.stderr) == (0, "")


def talk(home, flags, *calls):
    async def session():
        program, *arguments = warmed(home, [*home.argv, "mcp", *flags])
        server = StdioServerParameters(command=program, args=arguments, env=home.env)
        async with Client(server) as client:
            tools = {tool.name for tool in (await client.list_tools()).tools}
            return tools, [await client.call_tool(*call) for call in calls]

    return asyncio.run(session())


def test_mcp_only_reads_unless_it_may_write(home):
    home.add_job("a", command="exit 3")
    home.run("a")
    add = ("add_job", {"name": "--b", "fields": {"command": "echo 1"}})
    tools, (story, typo, added) = talk(
        home, [], ("why", {"job": "a"}), ("show_job", {"job": "aa"}), add
    )
    assert not tools & {"add_job", "edit_job", "run_job"} and added.is_error
    assert (
        story.structured_content["verdict"] == "failed"
        and 'did you mean "a"' in typo.content[0].text
    )

    edit = ("edit_job", {"job": "--b", "fields": {"command": "echo 2"}})
    _, (*_, ran, listed) = talk(
        home, ["--allow-write"], add, edit, ("run_job", {"job": "--b"}), ("list_jobs", {})
    )
    assert ran.structured_content["output"] == "2" and len(listed.structured_content["jobs"]) == 2
