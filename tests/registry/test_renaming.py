"""Renaming a job in the file."""

import pytest

from support.helpers import HOLD, at, held_pids, lines, outcomes, python, release

COUNT = {
    "schedule": "0 * * * *",
    "command": 'printf x >> "$RUNNER_CHECKPOINT"; cat "$RUNNER_CHECKPOINT"',
}
OLD, NEW = {"name": "old", **COUNT}, {"name": "new", **COUNT}
RENAMED = NEW | {"renamed_from": "old"}


@pytest.fixture
def used(home):
    home.write_registry([OLD])
    home.tick(at("08:00"))
    return home


def warnings(home):
    return " ".join(each["message"] for each in home.json("validate")["problems"])


def checkpoints(home, *names):
    return [home.json("show", name)["checkpoint"] for name in names]


def test_validate_notices_a_rename_and_the_field_keeps_the_past(used):
    used.write_registry([NEW | {"description": "Reworded."}])
    assert '"renamed_from": "old"' in warnings(used)
    used.write_registry([RENAMED | {"catch_up": "all"}])
    used.tick(at("10:00"))
    assert outcomes(used, "new") == [("08:00", "ok"), ("09:00", "ok"), ("10:00", "ok")]
    assert checkpoints(used, "new") == ["xxx"] and warnings(used) == ""


@pytest.mark.slow
def test_the_field_may_stay_while_the_old_name_comes_and_goes(used):
    used.write_registry([RENAMED])
    used.cli("add", "old", "--command", 'echo y > "$RUNNER_CHECKPOINT"')  # Before any tick.
    used.run("old")
    assert checkpoints(used, "old", "new") == ["y\n", "x"] and warnings(used) == ""
    used.cli("remove", "old")
    used.cli("edit", "new", "--rename", "newer")
    assert used.run("newer")["output"] == "xx" and len(used.history("old")) == 1
    assert used.json("show", "newer")["facts"]["formerly"]["names"] == ["old", "new"]


@pytest.mark.slow
def test_a_job_can_be_renamed_back_and_forth(used):
    for hour, job in enumerate([RENAMED, OLD | {"renamed_from": "new"}, RENAMED]):
        used.write_registry([job])
        used.tick(at(f"1{hour}:00"))
    assert checkpoints(used, "new") == ["xxxx"]


@pytest.mark.slow
def test_a_field_that_comes_late_joins_the_histories_and_repeats_no_slot(used):
    used.write_registry([NEW])
    used.tick(at("08:00:30"))
    used.tick(at("09:00"))
    assert '"renamed_from": "old"' in warnings(used)
    used.write_registry([NEW | {"renamed_from": False}])
    assert warnings(used) == ""
    used.write_registry([RENAMED])
    assert used.tick(at("09:00:30")) == []
    used.tick(at("10:00"))
    assert outcomes(used, "new") == [("08:00", "ok"), ("09:00", "ok"), ("10:00", "ok")]
    assert checkpoints(used, "new") == ["xx"] and warnings(used) == ""


@pytest.mark.slow
@pytest.mark.parametrize("in_flight", [OLD, NEW], ids=["old", "new"])
def test_a_run_in_flight_is_neither_lost_nor_doubled(used, in_flight):
    held = {"command": f'{HOLD}; printf z >> "$RUNNER_CHECKPOINT"'}
    used.write_registry([in_flight | held])
    used.tick(at("09:00"), wait=False)
    held_pids(used)
    used.write_registry([RENAMED | held])
    used.tick(at("10:00"))
    release(used)
    used.tick(at("10:01"))
    assert outcomes(used, "new") == [("08:00", "ok"), ("09:00", "ok"), ("10:00", "skipped")]
    assert checkpoints(used, "new") == ["xz" if in_flight is OLD else "x"]


@pytest.mark.slow
def test_a_tick_that_is_killed_midway_leaves_the_rename_to_the_next(used):
    used.write_registry([RENAMED])
    code = """
import os, sys
from runner.engine import sync, tick
sync.update_job = lambda *_: os.kill(os.getpid(), 9)
tick.quiet_tick(sys.argv[1], True)
"""
    assert python(used, code).returncode and len(used.history("old")) == 1
    used.tick(at("09:00"))
    assert checkpoints(used, "new") == ["xx"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("other", "cause"), [(OLD, "still a job"), (RENAMED | {"name": "copy"}, "several jobs")]
)
def test_a_doubtful_claim_waits_until_it_is_clear(used, other, cause):
    used.write_registry([RENAMED, other])
    used.tick(at("08:30"))
    assert cause in warnings(used) and checkpoints(used, "new") == [None]
    used.write_registry([RENAMED])
    assert used.run("new")["output"] == "xx"


@pytest.mark.slow
def test_a_job_that_is_invalid_under_its_new_name_keeps_its_past(used):
    used.write_registry([RENAMED | {"timeout": "soon"}])
    used.tick(at("08:30"))
    used.write_registry([NEW])
    assert used.run("new")["output"] == "xx"


@pytest.mark.slow
def test_snoozes_incidents_arrivals_and_held_messages_follow(home):
    def registry(name, **more):
        source = {"command": "test -e well && echo news", "deliver": "file:out", **more}
        joint = {"name": "joint", "after": [name, "other"], "after_all": True, "command": "true"}
        other = {"name": "other", "schedule": "0 9 * * *", "command": "echo x"}
        jobs = [{"name": name, "schedule": "0,30 8 * * *", **source}, joint, other]
        home.write_registry(jobs, settings={"alert": "file:alerts"})

    registry("old")
    home.tick(at("08:00"))
    home.write("well", "")
    registry("mid", renamed_from="old", hold_messages="08:00-12:00")
    home.tick(at("08:30"))
    assert '"mid" is working again' in home.read("alerts") and lines(home, "out") == []
    home.cli("snooze", "mid", "36500d")
    registry("new", renamed_from="mid")
    home.tick(at("09:00"))
    assert lines(home, "out") == ["news"] and len(home.history("joint")) == 1
    assert "snoozed" in " ".join(home.json("why", "new")["story"])
