"""A copy of a home leaves the original's work alone, and a home that was moved goes on."""

import os
import shutil
import subprocess
import time

import pytest

from support.helpers import HOLD, at, held_pids, is_alive, lines, outcomes, release


def copy_of(home, new_home):
    copy = new_home("copy")
    subprocess.run(["cp", "-a", f"{home.path}/.", copy.path], check=True)
    return copy


def with_a_pending_message(home):
    blocker = home.write("box", "a file where a folder is needed")
    home.add_job("news", schedule="0 8 * * *", command="echo news", deliver="file:box/out")
    home.tick(at("08:00"))
    blocker.unlink()


@pytest.mark.parametrize("words", [["tick", "--wait", "--now", at("08:00:30")], ["cancel", "a"]])
@pytest.mark.parametrize("original", ["stays", "cannot be found"])
def test_a_copy_never_signals_the_originals_job(home, new_home, words, original):
    home.add_job("a", schedule="0 8 * * *", command=HOLD)
    home.tick(at("08:00"), wait=False)
    [script] = held_pids(home)
    copy = copy_of(home, new_home)
    if original == "cannot be found":  # The copy then takes itself for a moved home.
        (home.path / "var/place").unlink()
    copy.cli(*words, exits=None)
    assert is_alive(script)
    assert outcomes(copy) == [("08:00", "unknown" if original == "stays" else "interrupted")]
    release(home)
    assert outcomes(home) == [("08:00", "ok")]


def test_a_copy_withholds_pending_messages_and_skips_what_the_original_has_run(home, new_home):
    home.add_job("often", schedule="* * * * *", command="echo ran >> log")
    with_a_pending_message(home)
    copy = copy_of(home, new_home)
    home.tick(at("08:01"))
    said = copy.cli("tick", "--wait", "--now", at("08:01:30")).stderr
    assert f"copy of {home.path}" in said and "withheld" in said
    assert (lines(copy, "box/out"), lines(copy, "log")) == ([], ["ran"])
    assert outcomes(copy, "often") == [("08:00", "ok"), ("08:01", "unknown")]
    assert copy.cli("tick", "--wait", "--now", at("08:02")).stderr == ""
    copy.cli("outbox", "retry", "--all")
    assert (lines(copy, "box/out"), lines(copy, "log")) == (["news"], ["ran"] * 2)


@pytest.mark.parametrize("has_successor", [False, True])
def test_a_moved_home_just_goes_on(home, new_home, has_successor):
    with_a_pending_message(home)
    moved = new_home("moved")
    shutil.rmtree(moved.path)
    os.rename(home.path, moved.path)
    if has_successor:
        home.write_registry([])
        home.tick(at("08:00"))
    assert moved.cli("tick", "--wait", "--now", at("08:05")).stderr == ""
    assert lines(moved, "box/out") == ["news"]


def test_a_copy_that_is_put_back_in_place_repeats_nothing(home, new_home):
    home.add_job("once", schedule=at("08:30"), command="echo ran >> ../log")
    with_a_pending_message(home)
    time.sleep(0.06)  # A copy that is younger than this passes for the original.
    copy = copy_of(home, new_home)
    home.tick(at("08:30"))
    shutil.rmtree(home.path)
    os.rename(copy.path, home.path)
    assert "replaced by a copy" in home.cli("tick", "--wait", "--now", at("08:40")).stderr
    assert (lines(home, "../log"), lines(home, "box/out")) == (["ran"], [])
    assert outcomes(home, "once") == [("08:30", "unknown")]
