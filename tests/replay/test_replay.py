from pathlib import Path

import pytest

from fakes.models import Models, call, error
from support.agents import agent_jobs, alerts
from support.helpers import at, lines, sql


@pytest.mark.slow
def test_an_agent_is_replayed_on_what_was_collected_then(home, models):
    command = 'echo ran >> log; cat news; date +%N > "$RUNNER_CHECKPOINT"'
    after = {"name": "b", "schedule": None, "after": "a", "command": "true", "prompt": None}
    agent_jobs(home, {"command": command, "save_to": "saved"}, after)
    models.script += ["first", "second", "first", "other"]
    for clock, news in (("08:00", "rain"), ("09:00", "snow"), ("10:00", "")):
        home.write("news", news)
        home.tick(at(clock))
    before = home.json("show", "a"), home.history("b")

    report = home.json("replay", "a", "--last", "5", "--prompt", "Be brief.", exits=1)
    assert [(run["same"], run["changed_fields"]) for run in report["runs"]] == [
        (True, ["prompt"]),
        (False, ["prompt"]),
    ]
    assert report["runs"][1]["diff"].endswith("-second\n+other")
    assert report["cost_usd"] == pytest.approx(
        {"then": sum(models.bill[:2]), "now": sum(models.bill[2:])}
    )
    assert models.prompt(3) == models.prompt(1).replace("Report.", "Be brief.")
    assert (home.json("show", "a"), home.history("b")) == before
    assert (lines(home, "out"), lines(home, "saved")) == (["first", "second"], ["second"])
    assert len(lines(home, "log")) == 3


@pytest.mark.slow
def test_tool_calls_are_answered_from_the_record(home, models):
    agent_jobs(home, {"enabled_toolsets": "file, terminal"})
    fetch = call("shell", command="echo ran >> log; cat weather")
    home.write("weather", "rain")
    models.script += [fetch, call("write_file", path="state/note", content="wet"), "wet"]
    home.run("a")
    home.write("weather", "sun")
    models.script += [fetch, call("write_file", path="state/note", content="damp")]
    models.script += [call("read_file", path="state/note"), call("shell", command="touch x"), "wet"]

    [run] = home.json("replay", "a")["runs"]
    assert "rain" in models.prompt() and "damp" in models.prompt() and "sun" not in models.prompt()
    assert (lines(home, "log"), home.read("state/note")) == (["ran"], "wet")
    assert [Path(file).read_text() for file in run["written"]] == ["damp"]
    assert run["unanswered_calls"] == [{"tool": "shell", "arguments": {"command": "touch x"}}]
    assert not (home.path / "x").exists()


def test_a_script_really_runs_with_its_old_slot_context_and_checkpoint(home):
    count = 'n=$(cat "$RUNNER_CHECKPOINT"); echo $((n + 1)) > "$RUNNER_CHECKPOINT"'
    command = f'{count}; echo "$RUNNER_SLOT #$n"; cat "$RUNNER_CONTEXT"; [ ! -e broken ]'
    jobs = [
        {"name": "up", "schedule": "0 * * * *", "command": "date +%N"},
        {"name": "a", "after": "up", "command": command, "require": {"command": "! ls shut"}},
    ]
    home.write_registry(jobs, settings={"alert": "file:alerts"})
    for clock in ("08:00", "09:00", "10:00"):
        home.tick(at(clock))
    home.write("shut", "")
    done = home.cli("replay", "a", "--last", "3")
    assert "really runs" in done.stderr and "0 of 3 runs differed" in done.stdout
    home.write("broken", "")
    assert "Now: failed (exit code 1" in home.cli("replay", "a", "--run", "2", exits=1).stdout
    assert home.json("status")["ok"] and alerts(home) == []
    assert home.json("show", "a")["checkpoint"] == "3\n"
    assert "has no run 1" in home.cli("replay", "a", "--run", "1", exits=1).stderr
    assert "calls no model" in home.cli("replay", "a", "--model", "openai:m", exits=1).stderr


def test_the_record_and_the_overrides_hold_no_secret(home):
    known, typed = "known-0123456789", "typed-9876543210"
    home.write(".env", f"API_TOKEN={known}")
    home.add_job("a", command=f": {known}; echo $KEPT $ADDED", env={"KEPT": "1", "ADDED": "2"})
    run = home.run("a", "--env", "ADDED=3", "--env", f"DB_PASSWORD={typed}")
    assert run["output"] == "1 3" and home.run("a")["output"] == "1 2"
    assert run["overrides"] == {"env": {"ADDED": "3", "DB_PASSWORD": "[redacted]"}}
    stored = repr(sql(home, "SELECT * FROM runs") + sql(home, "SELECT * FROM logs"))
    assert "KEPT" in stored and known not in stored and typed not in stored


def test_a_run_takes_other_arguments_and_params(home):
    home.write("scripts/say.sh", 'printf "%s|" "$@"')
    home.add_job("a", script="say.sh", args=["x"])
    home.add_job("b", collector="disk", params={"max_percent": 100})
    assert home.run("a", "--arg", "a b", "--arg", "--c")["output"] == "a b|--c|"
    assert not home.run("b", "--param", "report=true")["silent"]
    assert "did you mean" in home.cli("run", "b", "--param", "raport=1", exits=1).stderr
    assert "no effect" in home.cli("run", "b", "--arg", "x", exits=1).stderr
    assert '{"args":' in home.cli("history", "a").stdout


def test_a_held_run_keeps_its_overrides(home):
    hold = "lambda ctx: None if (ctx.home / 'go').exists() else Hold('wait')"
    home.write("plugins/p.py", f"from runner.api import *\nrunner_admit = hookimpl({hold})")
    home.add_job("a", command="echo $WHO", env={"WHO": "usual"}, deliver="file:out")
    assert home.run("a", "--env", "WHO=other")["reason_code"] == "held"
    home.write("go", "")
    home.tick(at("08:00"))
    assert lines(home, "out") == ["other"]


def test_a_rehearsed_tick_sends_and_keeps_nothing(home):
    command = 'echo moved > "$RUNNER_CHECKPOINT"; echo hi'
    jobs = [
        {"name": "a", "command": command, "save_to": "saved"},
        {"name": "b", "command": "false"},
    ]
    defaults = {"schedule": "0 * * * *", "deliver": "file:out", "alert": "file:out"}
    home.write_registry(jobs, defaults=defaults)
    runs = home.json("tick", "--now", at("08:00"), "--no-deliver")["runs"]
    assert [(run["status"], run["rehearsal"]) for run in runs] == [("failed", True), ("ok", True)]
    home.tick(at("08:05"))
    assert lines(home, "out") == lines(home, "saved") == []
    assert home.json("show", "a")["checkpoint"] is None
    assert "needs --now" in home.cli("tick", "--no-deliver", exits=2).stderr


@pytest.mark.slow
def test_text_that_waits_for_a_model_stays_apart_from_a_changed_run(home, models):
    agent_jobs(home, {"command": "echo in $REGION", "env": {"REGION": "us"}})
    models.script += [error(400)] * 2
    for flags, fed in ((["--env=REGION=eu"], "eu"), ([], "us"), (["--env=REGION=fr"], "fr")):
        home.run("a", *flags)
        assert f"in {fed}" in models.prompt()


@pytest.mark.slow
def test_another_providers_key_is_not_sent_to_the_jobs_own_endpoint(home, models):
    with Models() as own:
        own.key = models.key
        agent_jobs(home, {"base_url": f"{own.url}/v1"})
        home.tick(at("08:00"))
        home.cli("replay", "a", "--model", "anthropic:m", exits=None)
        assert (len(own.requests), len(models.requests)) == (1, 1)
