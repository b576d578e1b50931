import os
import signal
from datetime import datetime, timedelta

import pytest

from support.chats import QUICK, texts
from support.helpers import HOLD, at, held_pids, is_alive, lines, ps, python, wait_until

FLAKY = 'if [ -e broken ]; then echo "noise\n$(date +%N): disk on fire" >&2; exit 3; fi'

TICKS = """
import sys, time
from runner.base.home import Home
from runner.engine.tick import tick
from runner.base.times import Clock
home = Home(sys.argv[1])
for step in sys.argv[2:]:
    instant, broken = step.split()
    (home.root / "broken").touch() if broken == "True" else (home.root / "broken").unlink(True)
    assert not tick(home, Clock(float(instant) - time.time()), wait=True).errors
"""


def alerting(home, telegram, *jobs):
    settings = QUICK | {"alert": f"telegram:{telegram.chat}"}
    home.write_registry(list(jobs), defaults={"schedule": "* * * * *"}, settings=settings)


def tick_through(home, brokenness, minutes_apart):
    start, gap = datetime.fromisoformat(at("00:00")), timedelta(minutes=minutes_apart)
    steps = [f"{(start + n * gap).timestamp()} {broken}" for n, broken in enumerate(brokenness)]
    assert python(home, TICKS, *steps).stderr == ""


def signs(fake):
    return "".join(text[0] for text in texts(fake))


@pytest.mark.slow
def test_100_failures_give_one_alert_bounded_reminders_and_one_recovery(home, telegram):
    alerting(home, telegram, {"name": "a", "schedule": "0 */4 * * *", "command": FLAKY})
    tick_through(home, [True] * 100 + [False] * 2, minutes_apart=240)
    assert signs(telegram) == "🔴🟠🟠🟠🟢"
    assert all(words in texts(telegram)[0] for words in ('"a" failed', "exit code 3", "noise"))
    assert "times in 7d" in texts(telegram)[3]


@pytest.mark.slow
def test_a_flapping_job_falls_quiet_until_it_has_stayed_well(home, telegram):
    alerting(home, telegram, {"name": "a", "schedule": "*/10 * * * *", "command": FLAKY})
    tick_through(home, [True, False] * 10 + [False] * 7 + [True], minutes_apart=10)
    assert signs(telegram) == "🔴🟢🔴🟢🔴🟢🔴"
    assert "keeps failing" in texts(telegram)[4]


def test_only_the_last_attempt_alerts(home, telegram):
    alerting(
        home,
        telegram,
        {"name": "a", "schedule": "0 8 * * *", "command": "sleep 9", "retries": 1, "timeout": 0.2},
    )
    home.tick(at("08:00"))
    assert texts(telegram) == []
    home.tick(at("08:02"))
    assert "timed out after 2 attempts" in texts(telegram)[0]


def test_an_interrupted_run_alerts(home, telegram):
    alerting(home, telegram, {"name": "a", "schedule": "0 8 * * *", "command": HOLD})
    home.tick(at("08:00"), wait=False)
    worker = int(ps(*held_pids(home), "ppid"))
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: not is_alive(worker))
    home.tick(at("08:01"))
    assert "was interrupted" in texts(telegram)[0]


@pytest.mark.slow
def test_many_failures_at_once_are_one_summary_and_so_is_their_recovery(home, telegram):
    alerting(home, telegram, *({"name": f"j{n}", "command": FLAKY} for n in range(40)))
    tick_through(home, [True, True, False], minutes_apart=1)
    assert [text.split("\n")[0] for text in texts(telegram)] == [
        "40 alerts: 40 new",
        "40 alerts: 40 recovered",
    ]


@pytest.mark.slow
def test_two_days_without_ticks_give_one_summary(home, telegram):
    daily = [{"name": f"j{n}", "schedule": "0 3 * * *", "command": "true"} for n in range(124)]
    alerting(home, telegram, *daily, {"name": "caught up", "command": "true"})
    for day, clock in (("07", "20:00"), ("09", "20:00"), ("10", "03:00")):
        home.tick(at(clock, f"2030-01-{day}"))
    [summary] = texts(telegram)
    assert summary.startswith("124 alerts") and "missed 2 slots" in summary


def test_an_invalid_job_and_a_broken_registry_alert_once_each(home, telegram):
    alerting(home, telegram, {"name": "a", "command": "true", "timout": 3})
    home.tick(at("08:00"))
    home.write("registry.json", home.read("registry.json") + "\n")
    home.tick(at("08:01"))
    home.write("registry.json", "{")
    for clock in ("08:02", "18:00"):
        home.cli("tick", "--wait", "--now", at(clock), exits=1)
    alerting(home, telegram, {"name": "a", "command": "true"})
    home.tick(at("18:01"))
    invalid, broken, recovered = texts(telegram)
    assert 'did you mean "timeout"' in invalid and "line 1" in broken
    assert "readable again" in recovered and "valid again" in recovered


def test_without_an_alert_target_the_jobs_chats_hear_but_not_its_stderr(home, telegram):
    deliver = [f"telegram:{telegram.chat}", "file:out"]
    jobs = [{"name": "a"}, {"name": "opted out", "alert": False}]
    home.write_registry(
        jobs, defaults={"schedule": "* * * * *", "command": FLAKY, "deliver": deliver}
    )
    tick_through(home, [True], minutes_apart=1)
    [alert] = texts(telegram)
    assert '"a" failed: exit code 3' in alert and "fire" not in alert and "opted" not in alert
    assert lines(home, "out") == []


@pytest.mark.slow
def test_a_failing_alert_target_does_not_loop(home, telegram):
    telegram.fault_for = lambda _: telegram.forbidden()
    talker = {"name": "b", "command": "echo hi", "deliver": f"telegram:{telegram.other_chat}"}
    alerting(home, telegram, {"name": "a", "command": "false"}, talker)
    tick_through(home, [True] * 5, minutes_apart=1)
    assert len([each for each in home.json("outbox") if each["job"] == "alerts"]) <= 2
    assert len(telegram.requests) <= 7


def test_a_target_that_is_down_for_an_hour_is_reported_and_so_is_its_return(home, telegram, slack):
    slack.fault_for = lambda _: slack.server_error()
    job = {
        "name": "a",
        "schedule": "0 8 * * *",
        "command": "echo hi",
        "deliver": f"slack:{slack.chat}",
    }
    alerting(home, telegram, job)
    for clock in ("08:00", "08:30", "09:01", "09:30"):
        home.tick(at(clock))
    slack.fault_for = None
    home.tick(at("11:00"))
    assert signs(telegram) == "🔴🟢" and texts(slack) == ["hi"]


def test_with_one_chat_for_everything_a_dead_message_is_still_reported(home, telegram):
    telegram.faults.append(telegram.bad_request())
    alerting(
        home, telegram, {"name": "a", "command": "echo hi", "deliver": f"telegram:{telegram.chat}"}
    )
    home.tick(at("08:00"))
    assert signs(telegram) == "🔴"


def test_a_message_sent_by_hand_is_reported_once_its_sender_has_gone(home, telegram, slack):
    alerting(home, telegram)
    slack.faults += [slack.bad_gateway(), slack.bad_gateway(), slack.forbidden()]
    home.cli("send", f"slack:{slack.chat}", "hi", exits=1)
    for clock in ("08:00", "09:00"):
        home.tick(at(clock))
    stuck, dead = texts(telegram)
    assert "still waiting" in stuck and "was not delivered" in dead


def test_with_nothing_on_stderr_an_alert_has_the_end_of_stdout(home):
    home.write(".env", "TOKEN=very-secret-word")
    command = "seq 20; echo no space for $TOKEN; echo Aborted.; exit 1"
    home.add_job("a", command=command, secrets="TOKEN", alert="file:alerts")
    home.run("a")
    tail = "\n".join([*map(str, range(13, 21)), "no space for [redacted]", "Aborted."])
    assert f"The end of its stdout:\n{tail}" in home.read("alerts")
