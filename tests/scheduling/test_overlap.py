"""Jobs that are still running when their next slot comes, and the limit on running at once."""

from support.helpers import HOLD, at, held_pids, lines, outcomes, release, sql, wait_until


def test_a_slow_job_skips_its_slots_and_delays_no_other(home):
    home.add_job("slow", schedule="* * * * *", command=HOLD)
    home.tick(at("08:00"), wait=False)
    held_pids(home)
    home.add_job("quick", schedule="* * * * *", command="true")
    for clock in ("08:01", "08:02", "08:03"):
        home.tick(at(clock))
    release(home)

    assert outcomes(home, "quick") == [("08:01", "ok"), ("08:02", "ok"), ("08:03", "ok")]
    *skipped, ran = home.history("slow")
    assert {(entry["status"], entry["reason_code"]) for entry in skipped} == {
        ("skipped", "overlap")
    }
    assert sum(entry["slots"] for entry in skipped) == 3
    assert (ran["status"], len(lines(home, "pids"))) == ("ok", 1)


def test_with_queue_one_slot_waits_and_starts_without_a_tick(home):
    home.add_job("a", schedule="* * * * *", command=HOLD, overlap="queue")
    for clock in ("08:00", "08:01", "08:02"):
        home.tick(at(clock), wait=False)
        held_pids(home)
    assert outcomes(home) == [("08:00", "running"), ("08:01", "queued"), ("08:02", "skipped")]
    release(home)
    assert outcomes(home) == [("08:00", "ok"), ("08:01", "ok"), ("08:02", "skipped")]


def test_max_parallel_holds_across_ticks_but_not_for_a_manual_run(home):
    jobs = [{"name": f"j{n}", "schedule": f"{n} 8 * * *", "command": HOLD} for n in range(4)]
    home.write_registry([*jobs, {"name": "m", "command": "true"}], settings={"max_parallel": 2})
    for n in range(4):
        home.tick(at(f"08:0{n}"), wait=False)
        held_pids(home, min(n + 1, 2))
    assert [status for _, status in outcomes(home)] == ["running"] * 2 + ["queued"] * 2
    assert home.run("m")["status"] == "ok"
    release(home)
    assert {status for _, status in outcomes(home)} == {"ok"}


def test_a_manual_run_of_a_live_job_is_refused(home):
    home.add_job("a", schedule="* * * * *", command=HOLD)
    home.tick(at("08:00"), wait=False)
    held_pids(home)
    assert "already running" in home.cli("run", "a", exits=1).stderr


def test_pause_and_remove_cancel_queued_runs_and_let_running_ones_end(home):
    home.write_registry(
        [{"name": name, "schedule": "0 8 * * *", "command": HOLD} for name in "abc"],
        settings={"max_parallel": 1},
    )
    home.tick(at("08:00"), wait=False)
    held_pids(home)
    home.cli("pause", "a", "b")
    home.cli("remove", "c")
    release(home)
    ends = {entry["job"]: (entry["status"], entry["reason_code"]) for entry in home.history()}
    assert ends == {
        "a": ("ok", "no_output"),
        "b": ("cancelled", "paused"),
        "c": ("cancelled", "removed"),
    }


def test_a_job_that_is_renamed_while_it_runs_is_still_one_job(home):
    home.add_job("old", schedule="* * * * *", command=HOLD)
    home.tick(at("08:00"), wait=False)
    wait_until(lambda: sql(home, "SELECT 1 FROM runs WHERE status = 'running'"))
    home.cli("edit", "old", "--rename", "new")
    home.tick(at("08:01"))
    release(home)
    assert outcomes(home, "new") == [("08:00", "ok"), ("08:01", "skipped")]


def test_max_late_also_holds_for_a_run_that_waits_for_room(home):
    jobs = [{"name": "a", "command": HOLD}, {"name": "b", "command": "true", "max_late": "5m"}]
    settings = {"max_parallel": 1, "alert": "file:alerts"}
    home.write_registry(jobs, settings=settings, defaults={"schedule": "0 8 * * *"})
    home.tick(at("08:00"), wait=False)
    held_pids(home)
    home.tick(at("08:05:30"))
    assert outcomes(home, "b") == [("08:00", "queued")]
    home.tick(at("08:06"))
    release(home)
    assert home.history("b")[0]["reason_code"] == "too_late"
    home.tick(at("08:07"))
    assert '"b" missed its slot' in wait_until(lambda: lines(home, "alerts"))[0]
