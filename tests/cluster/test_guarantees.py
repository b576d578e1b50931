import shutil
import signal
import socket
from collections import Counter

import pytest

from support.agents import alerts, ending
from support.helpers import HOLD, at, held_pids, is_alive, lines, outcomes, start, wait_until
from support.postgres import PASSWORD, query

pytestmark = pytest.mark.slow

WITNESS = 'echo "$RUNNER_JOB $RUNNER_SLOT" >> starts'


def test_a_thousand_slots_run_once_each_on_two_workers_under_racing_ticks(home, cluster):
    workers = [cluster.worker("one"), cluster.worker("two")]
    job = {"schedule": "* * * * *", "command": WITNESS, "catch_up": "all", "max_late": "1h"}
    cluster.jobs(*({"name": f"job {n}", **job} for n in range(100)))
    for minute in ("08:00", "08:09"):
        ticks = [start(home, "tick", "--wait", "--now", at(minute)) for _ in range(3)]
        assert [tick.communicate()[1] for tick in ticks] == [""] * 3
        wait_until(lambda now=minute: not home.tick(at(now)) and not live(home), 120)

    starts = [lines(worker, "starts") for worker in workers]
    expected = [f"job {n} {at(f'08:0{minute}')}" for n in range(100) for minute in range(10)]
    assert sorted(starts[0] + starts[1]) == sorted(expected) and all(starts)
    assert Counter((entry["status"], entry["host"]) for entry in home.history()) == {
        ("ok", "one"): len(starts[0]),
        ("ok", "two"): len(starts[1]),
    }


def live(home):
    return home.json("history", "--status", "queued", "--status", "running")


def test_a_killed_workers_run_is_ended_and_interrupted_before_the_next_starts(home, cluster):
    one = cluster.worker("one")
    cluster.jobs({"schedule": "0,5 8 * * *", "command": f"echo begun >&2; {HOLD}", "retries": 2})
    home.tick(at("08:00"))
    [pid] = held_pids(one)
    two = cluster.worker("two")
    one.process.kill()

    entry = cluster.tick_until("interrupted")
    assert (entry["reason_code"], entry["host"], entry["attempt"]) == ("worker_died", "one", 1)
    assert not is_alive(pid) and not lines(two, "pids")
    assert home.json("logs", "a")["stderr"] == "begun\n" and "interrupted" in alerts(home)[0]
    home.tick(at("08:05"))
    assert is_alive(held_pids(two)[0])


def test_a_stopped_worker_reports_its_runs_and_signs_off(home, cluster):
    one = cluster.worker()
    cluster.jobs({"command": HOLD})
    home.tick(at("08:00"))
    [pid] = held_pids(one)
    assert one.stop() == 0 and not is_alive(pid)
    assert cluster.tick_until("interrupted")["reason_code"] == "worker_stopped"
    assert "no worker listens" in home.cli("doctor", exits=1).stdout


def test_a_database_crash_loses_nothing(home, cluster, postgres):
    one = cluster.worker(max_parallel=2)
    cluster.jobs(
        {"command": f"{WITNESS}; {HOLD}; echo ended in the outage"},
        {"name": "long", "command": f"{WITNESS}; {HOLD.replace('go', 'later')}; echo outlasted it"},
        {"name": "waiting", "schedule": "1 8 * * *", "command": f"{WITNESS}; echo was waiting"},
        {"name": "new", "schedule": "2 8 * * *", "command": f"{WITNESS}; echo was due in it"},
        {"name": "local", "schedule": "2 8 * * *", "command": "echo on time", "queue": False},
    )
    home.tick(at("08:00"))
    held_pids(one, 2)
    home.tick(at("08:01"))
    postgres.stop()

    entries = {entry["job"]: ending(entry) for entry in home.tick(at("08:02"))}
    assert entries == {"new": ("queued", "queue_down"), "local": ("ok", None)}
    status = home.json("status", exits=1)
    assert len(status["held_up"]) == 4 and "cannot be reached" in status["attention"][-1]
    one.write("go", "")
    wait_until(lambda: "ok" in [entry["status"] for entry in one.history()])
    home.tick(at("08:13"))
    assert cluster.delivered() == ["on time"] and "cannot be reached" in alerts(home)[0]

    postgres.start()
    for job in ("a", "waiting", "new"):
        cluster.tick_until("ok", "08:14", job)
    one.write("later", "")
    cluster.tick_until("ok", "08:15", "long")
    assert len(set(lines(one, "starts"))) == len(lines(one, "starts")) == 4
    assert len(set(cluster.delivered())) == len(cluster.delivered()) == 5
    assert [line[0] for line in alerts(home)] == ["🔴", "🟢"]
    assert PASSWORD not in one.read("log") + home.read("alerts") + str(status)


def test_a_database_that_never_answers_delays_no_local_job(home, cluster):
    cluster.jobs({"command": "true"}, {"name": "local", "command": "echo hi", "queue": False})
    with socket.create_server(("127.0.0.1", 0)) as mute:
        home.write(".env", f"DATABASE_URL=postgresql://127.0.0.1:{mute.getsockname()[1]}/x\n")
        home.tick(at("08:00"), wait=False)
        with mute.accept()[0]:
            wait_until(cluster.delivered)
            assert ending(home.history("a")[0]) == ("queued", None)
    wait_until(lambda: home.history("a")[0]["reason_code"] == "queue_down")


def test_a_silent_worker_means_unknown_until_the_timeout_has_passed(home, cluster):
    one = cluster.worker()
    cluster.jobs({"schedule": "0,10 8 * * *", "command": HOLD, "timeout": "30m"})
    home.tick(at("08:00"))
    held_pids(one)
    cluster.tick_until("running")
    one.process.send_signal(signal.SIGSTOP)
    try:
        query(cluster.url, "UPDATE workers SET heard_at = now() - interval '1 minute'")
        for clock in ("08:02", "08:10", "08:29"):
            home.tick(at(clock))
        assert outcomes(home) == [("08:00", "running"), ("08:10", "skipped")]
        assert "may still be running" in home.cli("why", "a", "--at", at("08:00")).stdout
        assert ending(cluster.tick_until("interrupted", "08:34")) == ("interrupted", "worker_lost")
    finally:
        one.process.send_signal(signal.SIGCONT)


def test_a_ledger_restored_from_a_backup_starts_no_slot_again(home, cluster, tmp_path):
    one = cluster.worker()
    cluster.jobs({"schedule": "0,1 8 * * *", "command": f"{WITNESS}; echo $RUNNER_SLOT"})
    home.tick(at("08:00"))
    cluster.tick_until("ok", "08:00")
    backup = shutil.copy(home.path / "var/ledger.db", tmp_path)
    wait_until(lambda: not home.tick(at("08:01")) and not live(home))
    shutil.copy(backup, home.path / "var")
    shutil.rmtree(home.path / ".tickrunner")  # Or the home would notice, and ask for a repair.
    wait_until(lambda: not home.tick(at("08:02")) and not live(home))
    assert outcomes(home) == [("08:00", "ok"), ("08:01", "ok")] and len(lines(one, "starts")) == 2


def test_an_attempt_whose_wake_up_was_lost_is_announced_again(home, cluster):
    cluster.jobs({"command": "echo hi"})
    home.tick(at("08:00"))
    assert query(cluster.url, "DELETE FROM procrastinate_jobs RETURNING queue_name") == [("gpu",)]
    cluster.worker()
    cluster.tick_until("ok")
    assert cluster.delivered() == ["hi"]


def test_a_second_wake_up_starts_no_second_copy(home, cluster):
    one = cluster.worker("one", max_parallel=1)
    cluster.jobs({"command": HOLD})
    home.tick(at("08:00"))
    held_pids(one)
    two = cluster.worker("two")
    copy = (
        "(queue_name, task_name, args) SELECT queue_name, task_name, args FROM procrastinate_jobs"
    )
    [(job,)] = query(cluster.url, f"INSERT INTO procrastinate_jobs {copy} RETURNING id")
    waiting = f"SELECT 1 FROM procrastinate_jobs WHERE id = {job}"
    wait_until(lambda: lines(two, "pids") or not query(cluster.url, waiting))
    assert lines(two, "pids") == []


def test_a_broken_registry_does_not_keep_the_guard_from_ending_a_run(home, cluster):
    one = cluster.worker()
    cluster.jobs({"command": HOLD})
    home.tick(at("08:00"))
    [pid] = held_pids(one)
    one.write("registry.json", "{")
    one.process.kill()
    wait_until(lambda: "The worker died" in one.read("log"))
    assert not is_alive(pid)


def test_a_new_job_under_an_old_name_is_not_taken_for_the_old_one(home, cluster):
    cluster.worker()
    cluster.jobs({"command": "echo old"})
    cluster.tick_until("ok", "08:00")
    home.cli("edit", "a", "--rename", "renamed")
    home.cli("add", "a", "--command", "echo new")
    cluster.tick_until("ok", "08:00")
    assert cluster.delivered() == ["old", "new"]


def test_a_run_that_was_written_off_is_withdrawn_when_the_database_is_back(home, cluster, postgres):
    cluster.jobs({"command": "true"}, {"name": "b", "schedule": "1 8 * * *", "command": "true"})
    home.tick(at("08:00"))
    postgres.stop()
    assert "may still start" in home.cli("pause", "a").stderr
    assert "--force" in home.cli("cancel", "a", exits=1).stderr
    assert [entry["status"] for entry in home.json("cancel", "a", "--force")] == ["cancelled"]
    assert "cannot be reached" in home.cli("run", "a", exits=1).stderr and len(home.history()) == 1
    postgres.start()
    home.tick(at("08:01"))
    assert query(cluster.url, "SELECT state FROM attempts ORDER BY key") == [
        ("withdrawn",),
        ("waiting",),
    ]
