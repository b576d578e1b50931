"""`why` has a story and advice for every way that a slot can end."""

import re
from datetime import date

import pytest

from runner.api import Operator
from runner.base.home import Home
from runner.views.advice import ADVICE
from support.helpers import CHECKOUT, HOLD, at, held_pids, release, sql

DAY = "2024-01-08"  # In the past, as the slots that people ask about are.


def why(home, clock=None, job="a"):
    story = home.json("why", job, *(["--at", at(clock, DAY)] if clock else []))
    return story | {"text": " ".join(story["story"] + story["next"])}


def tick(home, *clocks, **options):
    for clock in clocks:
        home.tick(at(clock, DAY), **options)


def documented_codes():
    rows = re.findall(
        r"^\| `(\w+)` \| (.*) \|$",
        (CHECKOUT / "docs/schedules.md").read_text().split("## Outcomes")[1].split("\n## ")[0],
        re.M,
    )
    return [(status, code) for status, codes in rows for code in re.findall(r"`(\w+)`", codes)]


def test_every_documented_outcome_and_reason_is_told_with_advice(home):
    codes = documented_codes()
    assert {code for _, code in codes} == ADVICE.keys()
    home.add_job("a", schedule="0 8 * * *", command="true")
    tick(home, "08:00")
    operator = Operator(Home(home.path))
    for status, code in [*codes, ("failed", "a_plugins_own")]:
        sql(home, "UPDATE runs SET status = ?, reason_code = ?, reason = 'the cause'", status, code)
        story = operator.why("a", at("08:00", DAY))
        assert story["verdict"] == status and "the cause" in " ".join(story["story"]), code
        assert story["next"] and (story["step"] or status != "failed"), code


@pytest.mark.parametrize(
    ("fields", "step", "said"),
    [
        ({"command": "echo hi", "deliver": "file:out"}, None, "on time. Run 1 started at 08:00"),
        ({"command": "echo hi"}, None, "in the ledger only"),
        ({"command": "echo NO_REPLY"}, None, "was silent"),
        ({"command": "echo oops >&2; exit 3"}, "script", "exit code 3: oops. Read `runner logs a`"),
        ({"command": "true", "require": [{"file": "go"}]}, "state", "go does not exist"),
        ({"prompt": "Hi", "model": "openai:m"}, "set-up", "OPENAI_API_KEY"),
        ({"command": "echo hi", "deliver": "telegram:1"}, "delivery", "not reached telegram:1 yet"),
        ({"command": "echo hi", "deliver": "file:state"}, "delivery", "did not reach file:state"),
    ],
)
def test_the_story_of_a_run(home, fields, step, said):
    home.add_job("a", schedule="0 8 * * *", **fields)
    tick(home, "08:00")
    story = why(home, "08:00")
    assert story["step"] == step and said in story["text"]


def test_no_tick_arrived(home):
    home.add_job("a", schedule="0 * * * *", command="true", max_late=0)
    assert (why(home)["verdict"], "None ever has" in why(home)["text"]) == ("no_tick", True)
    tick(home, "07:30")
    story = why(home, "09:00")
    assert story["verdict"] == "no_tick" and "The last was at Mon 2024-01-08 07:30" in story["text"]
    tick(home, "10:20")
    story = why(home, "09:00")
    assert (
        story["verdict"] == "missed"
        and "until Mon 2024-01-08 10:20 UTC, 1h20m late" in story["text"]
    )


def test_slots_that_have_no_entry(home):
    job = {"name": "a", "schedule": "0 * * * *", "command": "true"}
    for clock, more in (("07:30", {}), ("08:00", {}), ("08:30", {"enabled": False}), ("10:30", {})):
        home.write_registry([job | more])
        tick(home, clock)
    assert "not due at Mon 2024-01-08 08:15" in why(home, "08:15")["text"]
    sql(home, "DELETE FROM runs")
    verdicts = [why(home, clock)["verdict"] for clock in ("07:00", "09:00")]
    assert verdicts == ["not_scheduled", "paused"]
    assert home.json("why", "a", "--at", "2099-01-01T00:00")["verdict"] == "upcoming"
    home.write_registry([job | {"timout": 1}])
    assert why(home)["verdict"] == "invalid" and "timeout" in why(home)["text"]


def test_a_pruned_slot_and_a_job_that_has_had_its_runs(home):
    home.add_job("a", schedule="0 * * * *", command="true")
    home.add_job("b", schedule="0 * * * *", command="true", max_runs=1)
    tick(home, "08:00", "09:00")
    sql(home, "DELETE FROM runs")
    assert (why(home, "08:00")["verdict"], why(home, "09:00", "b")["verdict"]) == ("pruned", "done")


def test_running_overlapped_and_queued(home):
    jobs = [{"name": name, "schedule": "0 * * * *", "command": HOLD} for name in "ab"]
    home.write_registry(jobs, settings={"max_parallel": 1})
    tick(home, "08:00", "09:00", wait=False)
    held_pids(home)
    verdicts = [why(home, *asked)["verdict"] for asked in (["08:00"], ["09:00"], ["08:00", "b"])]
    assert verdicts == ["running", "skipped", "queued"]
    release(home)


def test_a_dependant_points_to_its_silent_upstream(home):
    home.add_job("up", command="true")
    home.add_job("a", after="up", command="true")
    home.run("up")
    assert "which was silent" in why(home)["text"] and "runner why up" in why(home)["text"]
    assert "by hand" in home.cli("why", "up").stdout


@pytest.mark.slow
def test_the_story_survives_edits_and_tells_of_a_later_run(home):
    home.add_job("a", schedule="0 8 * * *", command="[ ! -e fails ]")
    tick(home, "08:00")
    home.cli("edit", "a", "--schedule", "0 7 * * *")
    tick(home, "08:01")
    assert why(home, "08:00")["run"]["id"] == 1
    home.write("registry.json", "{")
    assert why(home, "08:00")["verdict"] == "ok"
    home.write_registry([])
    tick(home, "08:02")
    assert why(home, "08:00")["verdict"] == "ok" and "has been removed" in why(home)["text"]

    home.add_job("b", schedule="0 0 1 1 *", command="[ ! -e fails ]")
    home.tick(f"{date.today().year}-01-01T00:00Z")
    home.write("fails", "")
    home.run("b")
    assert why(home, job="b")["story"][0] == (
        "It is failing: run 3, started by hand, ended as failed (exit code 1)."
    )


def test_a_missed_slot_needs_attention_until_a_run_succeeds(home):
    home.add_job("a", schedule="0 8 * * *", command="true", max_late="5m")
    home.add_job("quiet", schedule="0 3 * * *", command="true", quiet_hours="22:00-06:00")
    tick(home, "07:59", "09:00")
    assert [each["status"] for each in Operator(Home(home.path)).status()["failing"]] == ["missed"]
    samples = home.json("metrics")
    assert {"name": "tickrunner_job_failing", "labels": {"name": "a"}, "value": 1} in samples
    home.run("a")
    assert Operator(Home(home.path)).status()["failing"] == []
    assert [job["state"] for job in home.json("list")] == ["active", "active"]


@pytest.mark.slow
def test_after_the_clock_was_a_year_ahead_it_tells_of_the_present(home):
    home.add_job("a", schedule="* * * * *", command="test ! -e broken")
    home.tick(at("08:00"))
    home.tick(at("08:00", "2031-01-07"))
    home.write("broken", "")
    home.tick(at("08:05"))
    story = why(home)
    assert (story["verdict"], story["slot"]) == ("failed", at("08:05"))
    assert "on time" in story["text"]


def test_it_leads_with_the_present_and_gives_no_advice_on_what_is_mended(home):
    home.add_job("a", schedule="0 0 1 1 *", command="echo hi; [ -e mended ]")
    home.tick(f"{date.today().year}-01-01T00:00Z")
    assert why(home)["story"][0] == "It is failing." and "mend it" in why(home)["text"]
    home.cli("pause", "a")
    assert why(home)["present"] == ["It is paused, and it was failing: exit code 1: hi."]
    assert home.cli("why", "a").stdout.count("Next:") == 1 < len(why(home)["next"])
    home.cli("resume", "a")
    home.write("mended", "")
    home.run("a")
    story = why(home)
    assert story["story"][0].startswith("It is well: run 2, started by hand, succeeded")
    assert (story["verdict"], story["next"], len(story["story"])) == ("failed", [], 2)


def test_a_job_that_was_added_and_paused_was_not_due_before_that(home):
    home.cli("add", "a", "--schedule", "0 0 1 1 *", "--command", "true")
    home.cli("pause", "a")
    assert why(home)["story"] == ["It is paused.", "It has had no slot since it was added."]


@pytest.mark.slow
def test_it_says_first_that_the_registry_is_broken(home):
    home.add_job("a", command="true")
    home.run("a")
    home.write("registry.json", "{")
    story = why(home)
    assert story["story"][0] == "The registry is broken, so this is about its last good copy."
    assert "runner validate" in story["next"][0]


@pytest.mark.slow
def test_a_slot_that_a_coming_retry_has_displaced_is_not_blamed_on_slowness(home):
    home.add_job("a", schedule="* * * * *", command="false", retries=1, retry_delay="1h")
    home.tick(at("08:00"))
    home.tick(at("08:01"))
    story = why(home)
    assert (story["verdict"], story["live"]["id"]) == ("skipped", 1)
    assert story["next"] == ["A later tick will try again. `runner logs a` shows the last attempt."]
