"""Which slots a tick runs, and what becomes of the others."""

import shutil
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from support.helpers import (
    HOLD,
    at,
    lines,
    outcomes,
    python,
    release,
    sql,
    start,
    wait_until,
    wait_until_settled,
)

NOTE = "echo $RUNNER_SLOT >> ran"


def test_ten_ticks_at_once_give_one_run_and_one_message(home):
    home.add_job("a", schedule="* * * * *", command=f"{NOTE}; echo hi", deliver="file:out")
    ticks = [start(home, "tick", "--wait", "--now", at("08:30")) for _ in range(10)]
    assert [(*tick.communicate(), tick.returncode) for tick in ticks] == [("", "", 0)] * 10
    assert outcomes(home) == [("08:30", "ok")]
    assert (lines(home, "ran"), lines(home, "out")) == ([at("08:30")], ["hi"])


def test_a_late_tick_runs_the_slot_that_it_passed(home):
    home.add_job("a", schedule="30 8 * * *", command=NOTE)
    assert home.tick(at("08:29")) == []
    home.tick(at("08:32"))
    assert outcomes(home) == [("08:30", "ok")]
    assert lines(home, "ran") == [at("08:30")]


@pytest.mark.slow
def test_after_two_days_down_each_of_125_jobs_runs_at_most_once(home):
    count_peers = "touch state/$RUNNER_RUN_ID; ls state | wc -l >> peers; rm state/$RUNNER_RUN_ID"
    schedules = ["*/5 * * * *", "0 * * * *", "0 3 * * *", "0 11 * * *", "0 13 * * *"]
    jobs = [{"name": f"j{n}", "schedule": schedules[n % 5]} for n in range(125)]
    defaults = {"command": count_peers, "max_late": "2h"}
    home.write_registry(jobs, defaults=defaults, settings={"max_parallel": 3})
    home.tick(at("12:01"))
    entries = home.tick(at("12:01", "2030-01-09"))

    ran = Counter(entry["job"] for entry in entries if entry["status"] == "ok")
    assert ran == {f"j{n}": 1 for n in range(125) if n % 5 in (0, 1, 3)}
    assert {entry["status"] for entry in entries} == {"ok", "missed"}
    assert sum(entry["slots"] for entry in entries) == 25 * (576 + 48 + 2 + 2 + 2)
    assert max(map(int, lines(home, "peers"))) <= 3


DAY_OF_TICKS = """
import sys, time
from pathlib import Path
from runner.base.home import Home
from runner.engine.tick import tick
from runner.base.times import Clock

root, midnight = Path(sys.argv[1]), int(sys.argv[2])
Clock.now = lambda self: int((root / "clock").read_text())
for minute in range(1440):
    if minute % 5 < 2:
        (root / "clock").write_text(str(midnight + minute * 60 + minute % 7))
        assert not tick(Home(root), Clock(0), wait=True).errors
    if minute == 702:
        from runner.registry.validate import load_registry
        from runner.engine.manual import run_now
        from runner.engine.runtime import Runtime
        with Runtime(Home(root), Clock(0)) as runtime:
            run_now(runtime, load_registry(runtime.home).job("a"), runtime.clock.now(), {}, False)
"""


@pytest.mark.slow
def test_an_interval_stays_on_its_grid_through_slow_runs_and_a_manual_one(home):
    take_20_seconds = "echo $(($(cat clock) + 20)) > next; mv next clock"
    home.add_job("a", schedule="every 5m", command=take_20_seconds)
    midnight = int(datetime.fromisoformat(at("00:00")).timestamp())
    assert python(home, DAY_OF_TICKS, str(midnight)).stderr == ""
    runs = sql(home, "SELECT slot, status FROM runs WHERE trigger = 'schedule' ORDER BY id")
    assert runs == [(midnight + 300 * n, "ok") for n in range(288)]
    assert sql(home, "SELECT count(*), min(finished_at - started_at) FROM runs") == [(289, 20)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("day", "next_day", "hours", "daily"),
    [
        ("2030-03-10", "2030-03-11", 23, ["01:30:00-05:00", "03:00:00-04:00"]),
        ("2030-11-03", "2030-11-04", 25, ["01:30:00-04:00", "02:30:00-05:00"]),
    ],
)
def test_new_york_clock_changes(home, day, next_day, hours, daily):
    schedules = {"early": "30 1 * * *", "late": "30 2 * * *", "hourly": "0 * * * *"}
    home.write_registry(
        [{"name": name, "schedule": schedule} for name, schedule in schedules.items()],
        settings={"timezone": "America/New_York"},
        defaults={"command": "true", "catch_up": "all", "max_late": "forever"},
    )
    planned = home.json("plan", "--from", f"{day}T00:00", "--until", f"{next_day}T00:00")
    home.tick(f"{day}T00:00")
    home.tick(f"{day}T23:59")

    ran = [(entry["job"], entry["slot"]) for entry in home.history() if entry["status"] == "ok"]
    assert sorted(ran) == sorted((each["job"], each["slot"]) for each in planned)
    assert [slot[11:] for job, slot in sorted(ran) if job != "hourly"] == daily
    assert len({slot for job, slot in ran if job == "hourly"}) == hours


def test_jobs_keep_their_times_when_the_clock_jumps_a_year_and_back(home):
    home.add_job("a", schedule="0 * * * *", command=NOTE)
    times = [at("08:00"), at("09:00", "2031-01-07"), at("09:00"), at("10:00")]
    for now in times:
        home.tick(now)
    assert lines(home, "ran") == times


def test_a_started_slot_never_repeats_after_a_step_back(home):
    home.add_job("a", schedule="0 * * * *", command=NOTE)
    for clock in ("08:00", "12:00", "11:00", "12:00", "08:00", "09:00", "12:00", "13:00"):
        home.tick(at(clock))
    assert lines(home, "ran") == [at(clock) for clock in ("08:00", "12:00", "09:00", "13:00")]


@pytest.mark.slow
@pytest.mark.parametrize("back_to", ["08:30", "11:30"])
def test_missed_slots_are_entered_around_one_that_ran_before_a_step_back(home, back_to):
    home.add_job("a", schedule="0 * * * *", command=NOTE)
    for clock in ("08:00", "12:00", "15:00", back_to, "16:00"):
        home.tick(at(clock))
    entries = sorted(home.history(), key=lambda entry: entry["slot"])
    assert [
        (e["slot"][11:13], e["last_slot"][11:13], e["slots"], e["status"]) for e in entries
    ] == [
        ("08", "08", 1, "ok"),
        ("09", "11", 3, "missed"),
        ("12", "12", 1, "ok"),
        ("13", "14", 2, "missed"),
        ("15", "15", 1, "ok"),
        ("16", "16", 1, "ok"),
    ]


def test_catch_up_all_runs_each_slot_in_order_within_max_late(home):
    home.add_job("a", schedule="0 * * * *", command=NOTE, catch_up="all", max_late="150m")
    home.tick(at("07:30"))
    home.tick(at("12:10"))
    assert lines(home, "ran") == [at("10:00"), at("11:00"), at("12:00")]
    missed = home.history()[-1]
    assert (missed["status"], missed["reason_code"], missed["slots"]) == ("missed", "too_late", 2)


@pytest.mark.parametrize(
    ("max_late", "now", "status"),
    [
        (0, "08:00:59", "ok"),
        (0, "08:01", "missed"),
        (None, "20:00", "ok"),
        (None, "20:01", "missed"),
    ],
)
def test_max_late_counts_whole_minutes_and_defaults_to_half_the_gap(home, max_late, now, status):
    home.add_job("a", schedule="0 8 * * *", command="true", max_late=max_late)
    home.tick(at("07:00"))
    assert [entry["status"] for entry in home.tick(at(now))] == [status]


def test_quiet_hours_skip_slots_across_midnight(home):
    home.add_job("a", schedule="0 * * * *", command="true", quiet_hours="22:00-07:00")
    assert [entry["reason_code"] for entry in home.tick(at("06:00"))] == ["quiet_hours"]
    assert [entry["status"] for entry in home.tick(at("07:00"))] == ["ok"]
    assert len(home.json("plan", "--from", at("00:00"))) == 15


def test_max_runs_counts_scheduled_slots_and_survives_pruning(home):
    home.add_job("a", schedule="* * * * *", command=NOTE, max_runs=2)
    home.tick(at("08:00"))
    home.run("a")
    sql(home, "DELETE FROM runs")
    for clock in ("08:01", "08:02", "08:03"):
        home.tick(at(clock))
    assert [slot for slot in lines(home, "ran") if "2030" in slot] == [at("08:00"), at("08:01")]
    assert home.json("list")[0]["state"] == "done"


@pytest.mark.slow
def test_jitter_delays_each_job_by_its_own_steady_offset(home):
    jobs = [{"name": f"job {n}"} for n in range(12)]
    home.write_registry(jobs, defaults={"schedule": "0 * * * *", "jitter": "2m", "command": "true"})
    home.tick(at("07:59"))

    def batches(hour):
        ticks = [home.tick(at(f"{hour}:0{minute}")) for minute in range(3)]
        assert {entry["slot"] for entries in ticks for entry in entries} == {at(f"{hour}:00")}
        return [{entry["job"] for entry in entries} for entries in ticks]

    first = batches("08")
    assert all(first) and sum(map(len, first)) == 12
    assert batches("09") == first


@pytest.mark.parametrize("change", [("pause", "resume"), ("reschedule",)])
def test_a_resumed_or_rescheduled_job_replays_nothing(home, change):
    home.add_job("a", schedule="0 * * * *", command="true")
    home.tick(at("08:00"))
    for step in change:
        home.cli(
            *(("edit", "a", "--schedule", "5 * * * *") if step == "reschedule" else (step, "a"))
        )
    assert home.tick(at("11:30")) == []
    assert len(home.tick(at("12:05"))) == 1


def test_a_one_shot_runs_once(home):
    home.add_job("a", schedule=at("08:00"), command="true")
    for clock in ("07:59", "08:03", "08:04"):
        home.tick(at(clock))
    assert outcomes(home) == [("08:00", "ok")]


def test_reboot_jobs_run_once_for_each_new_boot(home):
    home.add_job("a", schedule="@reboot", command="true")
    assert home.tick(at("08:00")) == []
    sql(home, "UPDATE jobs SET boot = 'the boot before'")
    assert [entry["trigger"] for entry in home.tick(at("08:01"))] == ["reboot"]
    assert home.tick(at("08:02")) == []


def test_retries_share_one_entry_and_wait_twice_as_long_each_time(home):
    home.add_job("a", schedule="0 8 * * *", command="echo try $RUNNER_SLOT; exit 3", retries=2)
    seen = []
    for clock in ("08:00", "08:01:02", "08:02:02", "08:03:04", "08:30"):
        home.tick(at(clock))
        seen += [(entry["status"], entry["attempt"]) for entry in home.history()]
    assert seen == [("queued", 1), ("queued", 2), ("queued", 2), ("failed", 3), ("failed", 3)]
    assert home.json("logs", "a", "--attempt", "1")["stdout"] == f"try {at('08:00')}\n"


@pytest.mark.slow
def test_a_rehearsal_is_refused_on_a_home_that_real_ticks_serve(home):
    home.add_job("a", schedule="* * * * *", command="true")
    home.cli("tick")
    wait_until_settled(home)
    assert "--force" in home.cli("tick", "--now", at("08:00"), exits=1).stderr
    home.cli("tick", "--now", at("08:00"), "--force", "--wait")
    assert home.history()[0]["slot"] == at("08:00")


def test_a_copy_of_a_served_home_may_be_rehearsed_on(home, tmp_path):
    home.cli("tick")
    shutil.copytree(home.path, tmp_path / "copy")
    assert home.json("--home", str(tmp_path / "copy"), "tick", "--now", at("08:00"))["errors"] == []


def test_real_ticks_do_not_wait_for_the_time_of_a_rehearsal(home):
    home.add_job("a", schedule="* * * * *", command="true")
    home.tick(from_now(hours=2))
    assert len(home.json("tick", "--wait")["runs"]) == 1


def test_a_shells_zone_moves_no_job(home):
    home.add_job("a", schedule="30 8 * * *", command="true")
    home.add_job("other", command="true")
    home.tick(at("08:29"))
    home.env["TZ"] = "Europe/Berlin"
    home.run("other")
    assert home.json("list")[0]["timezone"] == "UTC"
    home.env["TZ"] = "UTC"
    assert [entry["slot"] for entry in home.tick(at("08:32"))] == [at("08:30")]


@pytest.mark.parametrize("kind", ["once", "cron", "invalid at first"])
def test_a_slot_between_an_edit_and_a_late_tick_is_not_lost(home, kind):
    home.cli("tick")
    soon = from_now(minutes=3)
    schedule = f"{soon[14:16]} * * * *" if kind == "cron" else soon
    if kind == "invalid at first":
        home.add_job("a", schedule=schedule)
        home.cli("tick")
        home.cli("edit", "a", "--command", "true")
    else:
        home.cli("add", "a", "--schedule", schedule, "--command", "true")
    home.cli("tick", "--wait", "--force", "--now", from_now(minutes=8))
    assert outcomes(home) == [(soon[11:16], "ok")]


def test_a_slot_that_comes_while_a_backlog_drains_joins_it(home):
    home.add_job("a", schedule="0 * * * *", command=HOLD, catch_up="all")
    for clock in ("07:30", "09:00", "10:00"):
        home.tick(at(clock), wait=False)
    release(home)
    assert outcomes(home) == [("08:00", "ok"), ("09:00", "ok"), ("10:00", "ok")]


def test_a_run_left_queued_by_an_invalid_job_does_not_start_a_week_late(home):
    job = {"name": "a", "schedule": "0 8 * * *", "command": "true"}
    holder = {"name": "holder", "schedule": at("08:00"), "command": HOLD}
    home.write_registry([holder, job], settings={"max_parallel": 1})
    home.tick(at("08:00"), wait=False)
    home.write_registry([holder, job | {"typo": 1}], settings={"max_parallel": 1})
    home.tick(at("08:01"))
    home.write("go", "")
    wait_until(lambda: not any(home.path.glob("var/workers/*")))  # Or it might take the new run.
    home.write_registry([job])
    home.tick(at("08:00", "2030-01-14"))
    assert [status for _, status in outcomes(home, "a")] == ["missed", "missed", "ok"]


def from_now(**span):
    return (datetime.now(UTC) + timedelta(**span)).replace(second=0, microsecond=0).isoformat()


def test_a_job_that_is_resumed_after_a_step_back_enters_no_slot_twice(home):
    job = {"name": "a", "schedule": "* * * * *", "command": "true"}
    for clock, enabled in (("08:00", True), ("08:10", True), ("08:05", False), ("08:06", True)):
        home.write_registry([job | {"enabled": enabled}])
        home.tick(at(clock))
    assert outcomes(home) == [("08:00", "ok"), ("08:01", "missed"), ("08:10", "ok")]
