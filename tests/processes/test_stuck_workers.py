"""Workers that are alive and do nothing."""

import json
import os
import signal
import time

import pytest

from support.agents import alerts
from support.chats import QUICK, texts
from support.helpers import HOLD, at, held_pids, is_alive, outcomes, ps, release, wait_until

# The worker blocks for good, as on a hung mount, once the job has started.
HANGING_WORKER = """
import os, time
from runner.process.capture import Capture
Capture.mirror = lambda _: time.sleep(600) if os.path.exists("hang") else None
"""


def running(home, **fields):
    job = {"name": "a", "schedule": "* * * * *", "command": HOLD, **fields}
    home.write_registry([job], settings={"alert": "file:alerts"})
    home.tick(at("08:00"), wait=False)
    [script] = held_pids(home)
    return script, int(ps(script, "ppid"))


def stop(pid):
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: ps(pid, "stat").startswith("T"))


def test_a_stopped_worker_is_resumed_and_its_run_loses_nothing(home):
    _, worker = running(home)
    stop(worker)
    home.tick(at("08:00:30"))
    release(home)
    assert outcomes(home) == [("08:00", "ok")]


def test_cancel_ends_the_run_of_a_stopped_worker(home):
    script, worker = running(home)
    stop(worker)
    assert home.json("cancel", "a")[0]["status"] == "cancelled" and not is_alive(script)


@pytest.mark.slow
def test_a_tick_ends_a_stopped_workers_run_that_is_past_its_timeout(home):
    script, worker = running(home, timeout=2)
    stop(worker)
    time.sleep(2)
    home.tick(at("08:00:30"))
    assert outcomes(home) == [("08:00", "timeout")] and not is_alive(script)
    assert "timed out" in wait_until(lambda: alerts(home))[0]


@pytest.mark.slow
@pytest.mark.parametrize(("ender", "status"), [("tick", "timeout"), ("cancel", "cancelled")])
def test_a_hung_worker_is_killed_with_its_job(home, ender, status):
    home.write("plugins/hang.py", HANGING_WORKER)
    home.write("hang", "")
    script, worker = running(home)
    if ender == "tick":
        record = home.path / "var/runs/1/worker"
        record.write_text(json.dumps(json.loads(record.read_text()) | {"deadline": -1e6}))
        assert '"a" is far past its timeout.' in home.json("status", exits=1)["attention"]
        home.tick(at("08:00:30"))
        assert "stuck worker" in alerts(home)[0]
    else:
        home.cli("cancel", "a")
    assert outcomes(home) == [("08:00", status)] and not (is_alive(script) or is_alive(worker))


@pytest.mark.cold
@pytest.mark.slow
def test_a_sender_that_dies_after_each_send_sends_three_copies_at_most(home, receiver):
    def kill_the_sender(_request, accept):
        accept()
        for file in (home.path / "var/workers").iterdir():
            if is_alive(int(file.name)):
                os.kill(int(file.name), signal.SIGKILL)

    receiver.fault_for = lambda _: kill_the_sender
    job = {"name": "a", "schedule": "0 8 * * *", "command": "echo news"}
    home.write_registry([job | {"deliver": f"webhook:{receiver.url}"}], settings=QUICK)
    for minute in range(6):
        home.tick(at(f"08:0{minute}"))
    [message] = home.json("outbox")
    assert texts(receiver) == ["news"] * 3
    assert message["status"] == "dead" and "cut off" in message["error"]
