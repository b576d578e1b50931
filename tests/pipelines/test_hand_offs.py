import os
import signal

import pytest

from fakes.models import error
from support.agents import agent_jobs
from support.helpers import (
    HOLD,
    at,
    held_pids,
    lines,
    ps,
    slow,
    sql,
    wait_until,
    wait_until_settled,
)

CONTEXT = 'cat "$RUNNER_CONTEXT"'


def test_each_ending_starts_the_jobs_that_wait_for_it(home):
    endings = ("output", "success", "failure", "end")
    jobs = [{"name": each, "after": "up", "after_on": each, "command": CONTEXT} for each in endings]
    up = {"name": "up", "schedule": "0 * * * *", "command": ". ./does", "retries": 1}
    home.write_registry([up, *jobs], defaults={"deliver": "file:{job}.txt"})
    for clock, does in (("08:00", "echo news"), ("09:00", ":"), ("10:00", "echo oh >&2; exit 3")):
        home.write("does", does)
        home.tick(at(clock))
    assert home.history("failure") == []
    home.tick(at("10:02"))
    failure = '"up" ended as failed: exit code 3: oh'
    assert [len(home.history(each)) for each in endings] == [1, 2, 1, 3]
    said = [lines(home, f"{each}.txt") for each in endings]
    assert said == [["news"], ["news"], [failure], ["news", failure]]
    words = [job["schedule_in_words"] for job in home.json("list")[1:4:2]]
    assert words == ["after up", "after up, on failure"]


def test_after_all_runs_once_when_the_last_has_ended(home):
    jobs = [{"name": name, "command": f"echo {name} $RUNNER_RUN_ID"} for name in "ab"]
    both = {
        "name": "c",
        "after": ["a", "b"],
        "after_all": True,
        "command": f"{CONTEXT} | grep -v '#'",
    }
    home.write_registry([*jobs, both | {"deliver": "file:out"}])

    def run(*names):
        for name in names:
            home.run(name)
            wait_until_settled(home)
        return len(home.history("c"))

    assert run("a", "a") == 0 and "still waiting for b" in " ".join(home.json("why", "c")["story"])
    assert run("b") == 1 and wait_until(lambda: lines(home, "out")) == ["a 2", "", "b 3"]
    assert (run("b", "c", "a"), run("b")) == (2, 3)


def test_removing_a_job_that_others_need_takes_force(home):
    home.add_job("a", command="true")
    home.add_job("b", command="true", after="a")
    home.add_job("c", digest_of=["a"])
    assert '"a" is needed by "b", "c"' in home.cli("remove", "a", exits=1).stderr
    home.cli("edit", "a", "--rename", "z")
    assert '"c"' in home.cli("remove", "z", "b", exits=1).stderr and len(home.json("list")) == 3
    assert 'invalid: "c"' in home.cli("remove", "z", "b", "--force").stderr


def sources(**digest):
    count = "echo $RUNNER_JOB at ${RUNNER_SLOT#*T} | cut -c1-7"
    return [
        {"name": "a", "schedule": "0 * * * *", "command": count, "tags": ["news"]},
        {"name": "b", "schedule": "30 * * * *", "command": count},
        {"name": "d", "digest_of": ["tag:news", "b"], "tags": ["news"], **digest},
    ]


def items(text):
    return [line for line in text.splitlines() if " at " in line]


def test_a_digest_gets_each_output_once_across_failures_and_retention(home):
    settings = {"retention": {"max_age": "1m"}}
    home.write_registry(sources(command=f"{CONTEXT}; [ ! -e broken ]"), settings=settings)
    for clock in ("08:00", "08:30", "09:00"):
        home.tick(at(clock))
    broken = home.write("broken", "")
    assert home.run("d")["status"] == "failed"
    broken.unlink()
    home.run("d", "--no-deliver")
    home.tick(at("09:30"))
    sql(home, "DELETE FROM runs WHERE job < 3")
    assert items(home.run("d")["output"]) == ["a at 08", "b at 08", "a at 09", "b at 09"]
    assert home.run("d")["reason"] == "nothing new to digest"
    assert home.json("replay", "d")["different"] == 0


@pytest.mark.slow
def test_a_digest_whose_worker_is_killed_loses_nothing(home):
    home.write_registry(sources(command=f"{CONTEXT}; {HOLD}", schedule="5 * * * *"))
    home.tick(at("08:00"))
    home.tick(at("08:05"), wait=False)
    os.kill(int(ps(held_pids(home)[0], "ppid")), signal.SIGKILL)
    wait_until(lambda: home.tick(at("08:06")) == [] and home.history("d")[0]["finished_at"])
    home.write("go", "")
    assert items(home.run("d")["output"]) == ["a at 08"]


def test_what_does_not_fit_waits_for_the_next_run(home):
    jobs = [{"name": "a", "command": "printf $RUNNER_RUN_ID%020000d 0"}]
    home.write_registry([*jobs, {"name": "d", "digest_of": "a"}])
    for _ in range(3):
        home.run("a")
    firsts = [
        [
            line[0]
            for line in home.run("d")["output"].split("\n")
            if "000" in line and line[0] != "#"
        ]
        for _ in range(2)
    ]
    assert firsts == [["1", "2"], ["3"]]


@pytest.mark.slow
def test_a_model_is_asked_only_if_there_is_something_and_gets_it_whole(home, models):
    source = {"name": "s", "schedule": None, "prompt": None, "command": "cat says", "deliver": []}
    agent_jobs(home, {"digest_of": "s", "command": f"{CONTEXT} | grep -c '^#'"}, source)
    assert home.run("a")["silent"] and models.bodies == []
    models.script += [error(400)]
    for text in ("x" * 40_000, "small"):
        home.write("says", text)
        home.run("s")
        home.run("a")
    assert all(text in models.prompt() for text in ("x" * 40_000, "small", ">\n2\n</data>"))
    assert home.run("a")["silent"] and len(models.bodies) == 2


def test_held_messages_leave_in_order_and_hold_up_nothing(home):
    hourly = {"schedule": "0 * * * *", "deliver": "file:out", "timezone": "Europe/Berlin"}
    say = "echo $RUNNER_JOB ${RUNNER_SLOT#*T} | cut -c1-4"
    jobs = [
        {"name": "a", "command": say, "hold_messages": "22:00-07:00"},
        {"name": "b", "command": say, "schedule": "30 22 * * *"},
        {"name": "c", "command": "false", "hold_messages": "22:00-07:00", "max_runs": 1},
    ]
    home.write_registry(
        jobs,
        defaults=hourly | {"catch_up": "all", "max_late": "1d"},
        settings={"alert": "file:out"},
    )
    for clock in ("21:00", "21:30", "22:00"):
        home.tick(at(clock))
    assert lines(home, "out")[0][0] == "🔴" and lines(home, "out")[-1] == "b 22"
    assert "held until Tue 2030-01-08 07:00 CET" in " ".join(home.json("why", "a")["story"])
    assert {each["held_until"] for each in home.json("outbox")} == {"2030-01-08T06:00:00+00:00"}
    home.tick(at("05:59", "2030-01-08"))
    assert not [line for line in lines(home, "out") if line.startswith("a ")]
    assert sql(home, "SELECT count(*) FROM incidents WHERE key LIKE 'stuck%'") == [(0,)]
    home.tick(at("06:00", "2030-01-08"))
    hours = [line[2:] for line in lines(home, "out") if line.startswith("a ")]
    assert hours == [f"{hour % 24:02}" for hour in range(22, 32)]


def test_a_digest_that_comes_after_its_source_says_each_thing_once(home):
    digest = {"name": "d", "after": "s", "digest_of": "s", "deliver": "file:out"}
    source = {"name": "s", "schedule": "0 * * * *", "command": "echo hello"}
    home.write_registry([source, digest])
    home.tick(at("08:00"))
    assert home.read("out").count("hello") == 1 and "hello" in home.cli("logs", "d").stdout
    home.write_registry([source | {"digest_of": "d"}, digest])
    assert "digest_of: is a cycle" in home.cli("validate", exits=1).stdout


def test_a_hand_off_waits_for_a_job_that_is_invalid_for_a_while(home):
    source = {"name": "s", "schedule": "0 * * * *", "command": "echo hello"}
    after = {"name": "n", "after": "s", "command": CONTEXT, "deliver": "file:out"}
    for clock, typo in (("07:59", {}), ("08:00", {"timout": 1}), ("08:05", {})):
        home.write_registry([source, after | typo])
        home.tick(at(clock))
    assert lines(home, "out") == ["hello"]


@pytest.mark.parametrize("span", [None, *slow("22:00-23:30")])
def test_an_edit_of_the_span_applies_to_what_waits(home, span):
    job = {"name": "a", "schedule": "0 * * * *", "command": "echo $RUNNER_RUN_ID"}
    for clock, held in (("22:00", "22:00-07:00"), ("23:00", "22:00-07:00"), ("23:59", span)):
        home.write_registry([job | {"hold_messages": held, "deliver": "file:out"}])
        home.tick(at(clock))
    assert lines(home, "out") == ["1", "2"]


@pytest.mark.slow
@pytest.mark.parametrize(("corrected", "is_held"), [("01:00", True), ("12:00", False)])
def test_after_a_clock_correction_the_span_still_decides(home, corrected, is_held):
    job = {"name": "a", "schedule": "0 5 9 * *", "command": "echo news", "deliver": "file:out"}
    home.write_registry([job | {"hold_messages": "22:00-07:00"}])
    home.tick(at("05:00", "2030-01-09"))
    home.tick(at(corrected))
    assert lines(home, "out") == ["news"] * (not is_held)
    home.tick(at("12:01"))
    assert lines(home, "out") == ["news"]
