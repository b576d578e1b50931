import signal

import pytest

from fakes.models import Say
from support.agents import agent_jobs, alerts
from support.helpers import HOLD, at, held_pids, lines, release, sql, start, wait_until

DAY = "${RUNNER_SLOT%%T*}"


def day(number):
    return f"2030-01-{number:02}"


def backfill(home, job, first, last, *flags, exits=0):
    return home.json("backfill", job, "--from", day(first), "--to", day(last), *flags, exits=exits)


@pytest.fixture
def reports(home):
    """Four days of a source and a report on it. The report failed on the second and third."""
    report = (
        f'[ ! -e broken ] && echo {DAY} | tee "$RUNNER_CHECKPOINT" && tail -1 "$RUNNER_CONTEXT"'
    )
    jobs = [
        {"name": "source", "schedule": "0 7 * * *", "command": f"echo from {DAY}"},
        {"name": "report", "schedule": "0 8 * * *", "command": report, "context_from": "source"},
        {"name": "next", "after": "report", "command": 'head -1 "$RUNNER_CONTEXT"'},
    ]
    jobs[1] |= {"save_to": "{date}.txt", "deliver": "file:out", "context_max_age": "2h"}
    home.write_registry(jobs, settings={"alert": "file:alerts"})
    for number in range(1, 5):
        broken = home.write("broken", "")
        if number in (1, 4):
            broken.unlink()
        home.tick(at("07:00", day(number)))
        home.tick(at("08:00", day(number)))


def test_a_backfill_repairs_the_files_and_leaves_the_present_alone(home, reports):
    before = lines(home, "out"), alerts(home), home.history("next")
    planned = backfill(home, "report", 1, 9, "--dry-run")
    assert planned["slots"] == [{"slot": at("08:00", day(n)), "state": "failed"} for n in (2, 3)]
    assert not (home.path / f"{day(2)}.txt").exists()

    assert [run["trigger"] for run in backfill(home, "report", 1, 3)["runs"]] == ["backfill"] * 2
    assert lines(home, f"{day(2)}.txt") == [day(2), f"from {day(2)}"]
    assert (lines(home, "out"), alerts(home), home.history("next")) == before
    assert home.json("show", "report")["checkpoint"] == f"{day(4)}\n"
    assert home.run("next")["output"] == day(4)
    assert backfill(home, "report", 1, 4)["runs"] == []
    assert [run["slot"][:10] for run in backfill(home, "next", 1, 4)["runs"]] == [day(2), day(3)]


@pytest.mark.slow
def test_an_old_slot_by_hand_sees_its_own_day_and_is_not_the_newest(home, reports):
    run = home.run("report", "--slot", day(2))
    assert (run["slot"], run["output"]) == (at("08:00", day(2)), f"{day(2)}\nfrom {day(2)}")
    wait_until(lambda: home.history("next")[0]["status"] == "ok")
    assert home.run("next")["output"] == day(4)
    early = home.run("report", "--slot", "2029-12-31")
    assert (early["status"], lines(home, "2029-12-31.txt")) == ("skipped", [])


def test_an_old_success_does_not_hide_a_present_failure(home):
    command = f"[ {DAY} != {day(3)} ] || [ -e mended ]"
    home.add_job("a", schedule="0 8 * * *", command=command, alert="file:alerts")
    home.tick(at("08:00", day(3)))
    backfill(home, "a", 1, 2)
    assert backfill(home, "a", 1, 3, exits=1)["left"] == 1
    assert home.json("status", exits=1)["attention"] == ["1 job is failing."]
    home.write("mended", "")
    backfill(home, "a", 1, 3)
    assert home.json("status")["ok"] and len(alerts(home)) == 1
    home.tick(at("08:00", day(4)))
    assert "working again" in alerts(home)[1]


@pytest.mark.slow
def test_it_delivers_when_asked_and_stops_at_a_spent_budget(home, models):
    agent_jobs(home, {"schedule": "0 8 * * *", "enabled_toolsets": []}, daily_budget_usd=0.012)
    models.reply = lambda _: Say("summary", tokens=300)
    done = home.json("backfill", "a", "--from=2020-01-01", "--to=2020-01-09", "--deliver", exits=1)
    assert [run["reason_code"] for run in done["runs"]] == [None, None, "budget"]
    assert (lines(home, "out"), done["left"]) == (["summary"] * 2, 7)


def test_it_can_be_stopped_and_costs_the_job_no_slot(home):
    home.add_job("a", schedule="0 8 * * *", command=f"[ {DAY} != {day(2)} ] || {{ {HOLD}; }}")
    home.tick(at("08:00", day(4)))
    with start(home, "backfill", "a", "--from", day(1), "--to", day(3)) as running:
        held_pids(home)
        assert home.tick(at("08:00", day(5)))[0]["status"] == "queued"
        running.send_signal(signal.SIGINT)
        assert "2 slots still without a success" in running.communicate()[0]
    home.tick(at("08:01", day(5)))
    release(home)
    assert [run["slot"][:10] for run in backfill(home, "a", 1, 5)["runs"]] == [day(2), day(3)]


def test_a_slot_that_may_have_run_or_is_about_to_is_left_out(home):
    home.add_job("a", schedule="0 8 * * *", command="true", jitter="50m")
    for number in (1, 2):
        home.tick(at("09:00", day(number)))
    sql(home, "DELETE FROM runs")
    home.tick(at("08:00", day(3)))
    planned = backfill(home, "a", 2, 3, "--dry-run")
    assert (planned["slots"], planned["pruned"]) == ([], 1)
    assert len(backfill(home, "a", 2, 3, "--force")["runs"]) == 1
    too_many = home.cli("backfill", "a", "--from", "1980-01-01", "--to", day(1), exits=1)
    assert "over 10,000 slots" in too_many.stderr


def test_an_old_slot_gets_its_own_checkpoint_and_leaves_the_present_one_and_its_file(home):
    command = f'echo "after $(cat "$RUNNER_CHECKPOINT")"; echo {DAY} > "$RUNNER_CHECKPOINT"'
    home.add_job("a", schedule="0 8 * * *", command=command, save_to="latest")
    for number in (1, 2, 3):
        home.tick(at("08:00", day(number)))
    assert home.run("a", "--slot", day(2))["output"] == f"after {day(1)}"
    assert home.json("show", "a")["checkpoint"] == f"{day(3)}\n"
    assert lines(home, "latest") == [f"after {day(2)}"]
    assert "was not replaced" in home.json("logs", "a")["stderr"]
