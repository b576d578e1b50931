"""Timeouts, cancelling, leftover children and floods of output."""

import os
import signal
import subprocess

import pytest

from runner.process import groups
from support.helpers import HOLD, at, held_pids, is_alive, outcomes, start, wait_until


@pytest.mark.slow
def test_a_timeout_ends_a_grandchild_that_ignores_sigterm(home):
    stubborn = "sh -c 'trap \"\" TERM; echo $$ >> pids; while :; do sleep 1; done'"
    home.add_job("a", command=f"echo partial; ({stubborn}; true) & wait", timeout="2s")
    entry = home.run("a")
    assert (entry["status"], entry["reason_code"]) == ("timeout", "timeout")
    assert not is_alive(*held_pids(home))
    assert home.json("logs", "a")["stdout"] == "partial\n"


@pytest.mark.cold
@pytest.mark.slow
def test_a_timeout_ends_a_collector(home):
    plugin = "import time\nfrom runner.api import *\nf = collector('f')(lambda ctx: time.sleep(60))"
    home.write("plugins/f.py", plugin)
    home.add_job("a", collector="f", timeout=1)
    assert home.run("a")["status"] == "timeout"


@pytest.mark.slow
def test_a_background_child_lives_on_and_blocks_nothing(home):
    home.add_job("a", schedule="* * * * *", command="sleep 30 & echo $! >> pids; echo started")
    home.tick(at("08:00"))
    home.tick(at("08:01"))
    children = held_pids(home, 2)
    alive = list(map(is_alive, children))
    for child in children:
        os.kill(child, signal.SIGKILL)
    assert alive == [True, True]
    assert outcomes(home) == [("08:00", "ok"), ("08:01", "ok")]
    assert home.json("logs", "a")["stdout"] == "started\n"


@pytest.mark.cold
@pytest.mark.slow
def test_a_gigabyte_without_a_newline_stays_capped(home):
    flood = "printf start; head -c 1000000000 /dev/zero | tr '\\0' x; printf end"
    home.add_job("a", command=f"{flood}; ps -o rss= -p $PPID > rss", deliver="file:out")
    assert home.run("a")["status"] == "ok"
    message = home.read("out")
    assert message.startswith("startx") and message.rstrip().endswith("xend")
    assert "cut" in message and len(message) < 1.1e6
    assert int(home.read("rss")) < 150_000  # KiB
    assert sum(file.stat().st_size for file in home.path.rglob("*")) < 20e6


def test_cancel_ends_the_run_without_a_retry(home):
    home.add_job("a", schedule="0 8 * * *", command=HOLD, retries=2)
    home.tick(at("08:00"), wait=False)
    [script] = held_pids(home)
    assert [entry["status"] for entry in home.json("cancel", "a")] == ["cancelled"]
    assert not is_alive(script)
    assert "not running" in home.cli("cancel", "a", exits=1).stdout


@pytest.mark.slow
def test_logs_follow_a_run_to_its_end(home):
    home.add_job("a", schedule="0 8 * * *", command=f"echo one; {HOLD}; echo two; echo log >&2")
    home.tick(at("08:00"), wait=False)
    held_pids(home)
    follower = start(home, "logs", "a", "-f")
    assert follower.stdout.readline() == "one\n"
    home.write("go", "")
    assert follower.communicate() == ("two\n", "log\n")


def test_a_group_is_ended_with_its_children():
    line = "sleep 60 & echo $!; wait"
    with subprocess.Popen(
        line, shell=True, start_new_session=True, stdout=subprocess.PIPE
    ) as shell:
        child = int(shell.stdout.readline())
        assert groups.Group.led_by(shell.pid).end()
    wait_until(lambda: not is_alive(child))


@pytest.mark.slow
def test_a_stalled_reader_does_not_stall_the_timeout(home):
    home.add_job("a", command="yes", timeout=1)
    run = start(home, "run", "a")
    wait_until(lambda: [entry["status"] for entry in home.history()] == ["timeout"])
    assert run.communicate()[0].startswith("y\ny\n")


@pytest.mark.slow
def test_logs_follow_past_the_cap(home):
    home.add_job("a", schedule="0 8 * * *", command=f"seq 400000; {HOLD}; echo the end")
    home.tick(at("08:00"), wait=False)
    held_pids(home)
    follower = start(home, "logs", "a", "-f")
    assert "400000\n" in iter(follower.stdout.readline, "")
    home.write("go", "")
    assert follower.communicate()[0] == "the end\n"
