"""A plugin that hangs or exits stops nothing else, is named, and is left alone for a while."""

import json

import pytest

from support.agents import alerts
from support.helpers import at, lines, slow, wait_until

HEADER = """
import sys, time
from pathlib import Path
from runner.api import *
from runner.plugins import boundary
boundary.SECONDS = 0.2
MARK = JobField("mark", bool, "Opts in.")
def hang(*_):
    with open(Path(__file__).parents[1] / "tries", "a") as tries:
        tries.write("try\\n")
    while True:
        try:
            time.sleep(60)
        except Exception:
            pass
"""
HOOKS = {
    name: f"@hookimpl\ndef {name}():\n    hang()"
    for name in (
        *("runner_check_job", "runner_run_finished", "runner_register", "runner_limit"),
        *("runner_tick", "runner_admit", "runner_verify", "runner_release", "runner_follow_up"),
        "runner_run_started",
    )
}
HOOKS["runner_observes"] = (
    "@hookimpl\ndef runner_observes():\n    hang()\n@hookimpl\ndef runner_run_finished(): pass"
)
HOOKS["a parser"] = 'SLOW = Setting("slow", bool, "Hangs.", hang)'
HOOKS["the import"] = "hang()"
QUICK = ["runner_check_job"]


def with_plugin(home, code):
    home.write("plugins/a_limit.py", "from runner.plugins import boundary\nboundary.SECONDS = 0.2")
    home.write("plugins/bad.py", HEADER + code)
    job = {"name": "other", "schedule": "* * * * *", "command": "echo hi", "deliver": "file:out"}
    home.write_registry([job], settings={"alert": "file:alerts", "slow": True})


def tick(home, clock):
    home.cli("tick", "--wait", "--now", at(clock), exits=None)


@pytest.mark.slow
@pytest.mark.parametrize("part", [*QUICK, *slow(*(name for name in HOOKS if name not in QUICK))])
def test_what_hangs_is_given_up_named_once_and_not_tried_again(home, part):
    with_plugin(home, HOOKS[part])
    tick(home, "08:00")
    tick(home, "08:01")
    attention = home.json("status", exits=1)["attention"]
    assert [line for line in attention if 'plugin "bad"' in line and "took over" in line]
    assert (lines(home, "out"), lines(home, "tries")) == (["hi"] * 2, ["try"])
    [alert] = alerts(home)
    assert 'plugin "bad"' in alert and list((home.path / "var/workers").iterdir()) == []


@pytest.mark.slow
def test_it_is_tried_again_after_a_pause_or_a_change(home):
    with_plugin(home, HOOKS["runner_run_started"])
    tick(home, "08:00")
    [file] = (home.path / "var/faults").iterdir()
    file.write_text(json.dumps(json.loads(file.read_text()) | {"paused_until": 1}))
    tick(home, "08:01")
    assert (lines(home, "tries"), len(alerts(home))) == (["try"] * 2, 1)
    home.write("plugins/bad.py", "")
    tick(home, "08:02")
    assert "has stopped failing" in wait_until(lambda: lines(home, "alerts"))[-1]
    assert not any("plugin" in line for line in home.json("status", exits=None)["attention"])


@pytest.mark.parametrize("ending", ["sys.exit()", *slow("raise GeneratorExit")])
def test_a_check_that_exits_stops_only_the_jobs_that_use_its_plugin(home, ending):
    with_plugin(home, f"@hookimpl\ndef runner_check_job():\n    {ending}")
    home.add_job("user", schedule="* * * * *", command="true", mark=True)
    assert [(run["job"], run["status"]) for run in home.tick(at("08:00"))] == [("other", "ok")]
    assert any('plugin "bad"' in line for line in home.json("status", exits=1)["attention"])
    assert 'plugin "bad"' in home.read("alerts")


@pytest.mark.slow
def test_a_command_that_a_hook_runs_has_the_jobs_timeout_and_not_the_hooks(home):
    with_plugin(home, '@hookimpl\ndef runner_verify(check):\n    check(Command(["sleep", "1"]))')
    assert home.run("other")["status"] == "ok"
    assert "plugin" not in home.cli("status", exits=None).stdout


@pytest.mark.slow
def test_a_hook_that_swallows_every_exception_costs_one_tick(home):
    with_plugin(home, HOOKS["runner_check_job"])
    home.write("plugins/bad.py", home.read("plugins/bad.py").replace("except Exception", "except"))
    assert 'plugin "bad"' in home.cli("tick", "--now", at("08:00"), exits=1).stderr
    tick(home, "08:01")
    assert lines(home, "out") == ["hi"] and 'plugin "bad"' in alerts(home)[0]


@pytest.mark.cold
@pytest.mark.slow
def test_a_thread_that_a_plugin_leaves_running_holds_no_command(home):
    with_plugin(home, "import threading\nthreading.Thread(target=hang).start()")
    home.cli("tick", "--wait")
    assert "All is well" in home.cli("status").stdout
