"""Held runs and waiting events, when something else happens meanwhile."""

import pytest

from support.chats import QUICK
from support.helpers import HOLD, at, held_pids, lines, outcomes, release, slow

PLUGIN = """
import os
from runner.api import *
@hookimpl
def {hook}(ctx):
    exec((ctx.home / "act").read_text())
    return None if (ctx.home / "yes").exists() else Hold("wait")
@hookimpl
def runner_tick(home):
    return [Event("events", "file", file.name, file.name) for file in sorted(home.glob("in/*"))]
"""
BOTH = pytest.mark.parametrize("hook", ["runner_release", "runner_admit"])


def holding(home, hook, command="echo ran >> log; echo draft", **fields):
    home.write("plugins/p.py", PLUGIN.format(hook=hook))
    home.write("act", "")
    job = {"name": "a", "schedule": "0 8 * * *", "command": command, "deliver": "file:out"}
    home.write_registry([job | fields], settings=QUICK)


@BOTH
@pytest.mark.parametrize("trouble", ["no import", *slow("raise ConnectionError", "os._exit(1)")])
def test_a_run_stays_held_while_its_plugin_cannot_answer(home, hook, trouble):
    holding(home, hook, retries=1)
    home.tick(at("08:00"))
    plugin = home.read("plugins/p.py")
    home.write("plugins/p.py", "import gone") if trouble == "no import" else home.write(
        "act", trouble
    )
    home.write("yes", "")
    home.tick(at("08:01"))
    assert lines(home, "out") == []
    home.write("plugins/p.py", plugin)
    home.write("act", "")
    home.tick(at("08:02"))
    assert (lines(home, "out"), lines(home, "log")) == (["draft"], ["ran"])


@BOTH
def test_the_output_folder_exists_each_time_that_a_plugin_is_asked(home, hook):
    holding(home, hook)
    home.write("act", "os.listdir(ctx.env['RUNNER_OUTPUT_DIR'])")
    home.tick(at("08:00"))
    home.write("yes", "")
    home.tick(at("08:01"))
    assert lines(home, "out") == ["draft"]


def test_a_held_message_attaches_its_own_saved_output(home, receiver):
    command = "echo report; echo MEDIA:state/r"
    holding(home, "runner_release", command, save_to="state/r", deliver=f"webhook:{receiver.url}")
    home.write("state/r", "the last one")
    home.tick(at("08:00"))
    home.write("yes", "")
    home.tick(at("08:01"))
    assert (
        receiver.messages[0].files == {"r": home.read("state/r").encode()} != {"r": b"the last one"}
    )


@pytest.mark.slow
@pytest.mark.parametrize("command", ["pause", "remove"])
def test_a_job_that_was_stopped_during_its_run_is_not_left_held(home, command):
    holding(home, "runner_release", f"{HOLD}; echo draft")
    home.tick(at("08:00"), wait=False)
    held_pids(home)
    home.cli(command, "a")
    release(home)
    assert outcomes(home) == [("08:00", "cancelled")]


@pytest.mark.slow
def test_waiting_events_outlast_an_invalid_spell_and_a_pause_whatever_their_names(home):
    holding(home, "runner_admit", name="events", schedule=None)
    for name in ("a", "caf\udce9"):
        home.write(f"in/{name}", "")
    registry = home.read("registry.json")
    home.tick(at("08:00"))
    home.write("registry.json", registry.replace('"command"', '"comand"'))
    home.tick(at("08:00", "2030-01-10"))
    home.write("registry.json", registry)
    home.tick(at("08:01", "2030-01-10"))
    assert {entry["status"] for entry in home.history()} == {"queued"}
    home.cli("pause", "events")
    home.cli("resume", "events")
    home.write("yes", "")
    home.tick(at("08:02", "2030-01-10"))
    assert lines(home, "log") == ["ran"] * 2
