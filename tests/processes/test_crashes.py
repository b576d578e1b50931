"""Ticks and workers that die, disks that fill, and upgrades under a running job."""

import os
import shutil
import signal

import pytest

from support.helpers import (
    CHECKOUT,
    HOLD,
    IS_ROOT,
    WITH_A_FULL_DISK,
    at,
    held_pids,
    is_alive,
    lines,
    outcomes,
    ps,
    python,
    release,
    start,
    wait_until,
)

DIE_AFTER_THE_CLAIM = """
import os, sys
from runner.cli import run_cli
os.fork = lambda: os.kill(os.getpid(), 9)
sys.argv[1:] = ["--home", *sys.argv[1:]]
run_cli()
"""


def worker_of(script_pid):
    return int(ps(script_pid, "ppid"))


@pytest.mark.cold
@pytest.mark.slow
def test_a_slot_whose_tick_was_killed_still_runs_once(home):
    home.add_job("a", schedule="0 8 * * *", command="echo ran >> log")
    assert python(home, DIE_AFTER_THE_CLAIM, "tick", "--now", at("08:00")).returncode == -9
    assert outcomes(home) == [("08:00", "queued")]
    home.tick(at("08:01"))
    home.tick(at("08:02"))
    assert (outcomes(home), lines(home, "log")) == ([("08:00", "ok")], ["ran"])


@pytest.mark.cold
@pytest.mark.slow
def test_a_killed_workers_script_is_ended_before_the_next_slot_starts(home):
    home.add_job("a", schedule="* * * * *", command=f"echo partial; {HOLD}", retries=3)
    home.tick(at("08:00"), wait=False)
    [script] = held_pids(home)
    wait_until(lambda: home.json("logs", "a")["stdout"])
    worker = worker_of(script)
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: not is_alive(worker))
    assert is_alive(script)

    home.tick(at("08:01"), wait=False)
    held_pids(home, 2)
    assert not is_alive(script)
    release(home)
    assert outcomes(home) == [("08:00", "interrupted"), ("08:01", "ok")]
    assert home.json("logs", "a", "--run", "1")["stdout"] == "partial\n"


@pytest.mark.slow
@pytest.mark.cold
def test_a_worker_that_is_told_to_stop_ends_its_job_and_records_it(home):
    home.add_job("a", schedule="* * * * *", command=HOLD)
    home.tick(at("08:00"), wait=False)
    [script] = held_pids(home)
    os.kill(worker_of(script), signal.SIGTERM)
    wait_until(lambda: outcomes(home) == [("08:00", "interrupted")])
    assert not is_alive(script)


@pytest.mark.cold
@pytest.mark.slow
def test_ctrl_c_ends_a_manual_run_and_its_script(home):
    home.add_job("a", command=HOLD)
    run = start(home, "run", "a")
    [script] = held_pids(home)
    run.send_signal(signal.SIGINT)
    assert "Traceback" not in run.communicate()[1]
    assert (run.returncode, is_alive(script)) == (1, False)
    assert home.history()[0]["status"] in ("cancelled", "interrupted")


def test_on_a_full_disk_the_tick_fails_and_the_slot_later_runs_once(home):
    home.add_job("a", schedule="0 8 * * *", command="echo ran >> log")
    home.tick(at("07:59"))
    result = python(home, WITH_A_FULL_DISK, "tick", "--wait", "--now", at("08:00"))
    assert result.returncode == 1
    assert "File too large" in result.stderr and "Traceback" not in result.stderr
    assert lines(home, "log") == []
    home.tick(at("08:01"))
    assert (outcomes(home), lines(home, "log")) == ([("08:00", "ok")], ["ran"])


def test_with_an_unusable_lock_folder_the_tick_fails_and_claims_nothing(home):
    home.add_job("a", schedule="0 8 * * *", command="true")
    home.tick(at("07:59"))
    locks = home.path / "var/locks"
    if IS_ROOT:  # Permissions do not stop root.
        shutil.rmtree(locks)
        locks.touch()
    else:
        locks.chmod(0o500)
    assert "var/locks" in home.cli("tick", "--now", at("08:00"), exits=1).stderr
    assert home.history() == []


@pytest.mark.parametrize("step", [{"command": f"{HOLD}; echo done"}, {"collector": "hold"}])
@pytest.mark.cold
@pytest.mark.slow
def test_a_run_is_recorded_and_delivered_though_the_package_is_replaced(home, tmp_path, step):
    site = tmp_path / "site"
    shutil.copytree(CHECKOUT / "runner", site / "runner")
    shutil.copytree(CHECKOUT / "plugins/runner_builtins", site / "runner_builtins")
    home.write(
        "plugins/hold.py",
        "import os\nfrom runner.api import collector\n"
        f"hold = collector('hold')(lambda ctx: os.system({HOLD!r}) or 'done')",
    )
    home.add_job("a", schedule="0 8 * * *", deliver="file:out", save_to="saved", **step)
    home.env["PYTHONPATH"] = str(site)
    home.tick(at("08:00"), wait=False)
    del home.env["PYTHONPATH"]
    held_pids(home)
    for module in site.rglob("*.py"):
        module.write_text("raise ImportError('half of another version')")

    release(home)
    wait_until(lambda: home.history()[0]["deliveries"][0]["status"] == "sent")
    assert outcomes(home) == [("08:00", "ok")]
    assert lines(home, "out") == lines(home, "saved") == ["done"]
