"""The hooks through which a plugin starts, holds, checks and explains runs."""

import json
import time

import pytest

from support.helpers import HOLD, at, held_pids, lines, outcomes, python, release, wait_until

IS_IDLE = "import sys, runner.idle as i; print(i.pass_tick(sys.argv[1], float(sys.argv[2])))"
MARKED = 'MARK = JobField("mark", bool, "Opts in.")'


def plugin(home, *hooks, header=""):
    body = "".join(f"@hookimpl\n{hook.strip()}\n" for hook in hooks)
    home.write("plugins/p.py", f"from runner.api import *\n{header}\n{body}")


def test_an_event_runs_once_for_its_key_and_events_wait_their_turn(home):
    plugin(
        home,
        """def runner_tick(home):
    return [Event("a", "word", key, {"n": key}) for key in (home / "keys").read_text().split()]""",
    )
    home.add_job("a", command='cat "$RUNNER_EVENT" >> seen; echo >> seen')
    home.write("keys", "x y x")
    assert [(run["trigger"], run["status"]) for run in home.tick(at("08:00"))] == [
        ("word", "ok")
    ] * 2
    home.write("keys", "y z")
    home.tick(at("08:01"))
    assert list(map(json.loads, lines(home, "seen"))) == [
        {"kind": "word", "key": key, "data": {"n": key}} for key in "xyz"
    ]
    assert 'event of the kind "word"' in " ".join(home.json("why", "a")["story"])


def test_a_plugin_wakes_the_idle_tick_at_a_time_and_on_a_path(home):
    soon = time.time() + 1000
    plugin(home, f"def runner_tick():\n    return [Wake(at={soon}), Wake(path='state/flag')]")

    def is_idle(now):
        return python(home, IS_IDLE, str(now)).stdout == "True\n"

    wait_until(lambda: home.cli("tick", "--wait") and is_idle(time.time()))
    assert is_idle(soon - 1) and not is_idle(soon + 1)
    home.write("state/flag", "")
    assert not is_idle(time.time())


def test_a_run_that_is_held_before_its_work_is_a_row_that_status_and_why_explain(home):
    plugin(
        home,
        """def runner_admit(ctx):
    return None if (ctx.home / "go").exists() else Hold("it waits for a sign")""",
    )
    home.add_job("a", schedule="0 8 * * *", command="echo ran >> log", max_runs=1)
    [held] = home.tick(at("08:00"))
    assert (held["status"], held["reason_code"], held["attempt"]) == ("queued", "held", 0)
    assert [each["reason"] for each in home.json("status", exits=None)["held"]] == [held["reason"]]
    assert "held: it waits for a sign" in home.cli("why", "a", "--at", at("08:00")).stdout
    home.tick(at("08:01"))
    assert lines(home, "log") == []
    home.write("go", "")
    home.tick(at("08:02"))
    assert (outcomes(home), lines(home, "log")) == ([("08:00", "ok")], ["ran"])


@pytest.mark.parametrize(
    ("answer", "status", "passed_on"), [("None", "ok", ["news"]), ("Skip('no')", "skipped", [])]
)
def test_a_held_output_is_saved_sent_and_passed_on_only_when_released(
    home, answer, status, passed_on
):
    plugin(
        home,
        f"""def runner_release(ctx):
    if ctx.job.name == "a":
        return {answer} if (ctx.home / "go").exists() else Hold("wait")""",
    )
    command = 'echo ran >> log; echo 1 > "$RUNNER_CHECKPOINT"; echo news'
    home.add_job("a", schedule="0 8 * * *", command=command, save_to="saved", deliver="file:sent")
    home.add_job("b", after="a", command='cat "$RUNNER_CONTEXT" > after')
    home.tick(at("08:00"))
    assert [lines(home, name) for name in ("saved", "sent", "after")] == [[]] * 3
    assert home.json("show", "a")["checkpoint"] is None
    home.write("go", "")
    home.tick(at("08:01"))
    assert [lines(home, name) for name in ("saved", "sent", "after")] == [passed_on] * 3
    assert (outcomes(home, "a"), lines(home, "log")) == ([("08:00", status)], ["ran"])
    assert home.json("show", "a")["checkpoint"] == "1\n"


def test_a_result_that_is_not_verified_fails_and_leaves_nothing(home):
    plugin(
        home,
        """def runner_verify(output, check):
    if failure := check(Command(["grep", "-q", "good"], stdin=output)):
        raise JobError(f"not good ({failure})", "not_good")""",
    )
    command = 'echo 1 > "$RUNNER_CHECKPOINT"; cat text'
    home.add_job("a", command=command, deliver="file:out")
    home.write("text", "bad")
    entry = home.run("a")
    assert (entry["reason_code"], entry["reason"]) == ("not_good", "not good (exit code 1)")
    assert home.json("logs", "a")["stdout"] == "bad"
    assert (home.json("show", "a")["checkpoint"], lines(home, "out")) == (None, [])
    home.write("text", "good")
    assert (home.run("a")["status"], lines(home, "out")) == ("ok", ["good"])


def test_jobs_under_one_limit_take_turns_and_others_go_on(home):
    plugin(
        home,
        'def runner_limit(job):\n    return Limit("disk", 1) if job.fields.get("mark") else None',
        header=MARKED,
    )
    for name, mark in (("a", True), ("b", True), ("c", False)):
        home.add_job(name, schedule="0 8 * * *", command=HOLD, mark=mark)
    home.tick(at("08:00"), wait=False)
    held_pids(home, 2)
    statuses = {entry["job"]: entry["status"] for entry in home.history()}
    assert statuses == {"a": "running", "b": "queued", "c": "running"}
    release(home)
    assert outcomes(home) == [("08:00", "ok")] * 3


def test_a_follow_up_is_entered_with_the_end_of_another_run(home):
    plugin(
        home,
        """def runner_follow_up(job, run_id, status):
    if status == "failed":
        yield Event("mend", "failure", str(run_id), job.name)""",
    )
    home.add_job("a", schedule="0 8 * * *", command="false")
    home.add_job("mend", command='cat "$RUNNER_EVENT" > seen')
    home.tick(at("08:00"))
    assert json.loads(home.read("seen")) == {"kind": "failure", "key": "1", "data": "a"}


def test_a_plugin_adds_lines_to_why_and_status(home):
    plugin(
        home,
        "def runner_explain(job, run):\n    yield f'{job.name} was {run[\"status\"]}.'",
        "def runner_status(home):\n    yield Finding('p', (home / 'level').read_text(), 'Look.')",
    )
    home.add_job("a", command="true")
    home.cli("tick")
    home.run("a")
    assert home.json("why", "a")["story"][-1] == "a was ok."
    home.write("level", "note")
    assert home.cli("status").stdout.startswith("All is well.\nLook.")
    home.write("level", "warning")
    assert home.json("status", exits=1)["attention"] == ["Look."]


@pytest.mark.parametrize("hook", ["runner_admit(ctx)", "runner_verify(ctx)", "runner_release(ctx)"])
def test_a_guard_that_fails_fails_the_runs_that_opted_in_and_no_others(home, hook):
    plugin(home, f"def {hook}:\n    raise KeyError('oops')", header=MARKED)
    for name, mark in (("a", True), ("b", None)):
        home.add_job(name, schedule="0 8 * * *", command="echo hi", mark=mark)
    codes = {entry["job"]: entry["reason_code"] for entry in home.tick(at("08:00"))}
    assert codes == {"a": "plugin_failed", "b": None}


def test_a_trigger_that_fails_is_named_and_scheduled_jobs_still_run(home):
    plugin(home, "def runner_tick():\n    yield 'not an event'")
    home.add_job("a", schedule="0 8 * * *", command="true")
    report = home.json("tick", "--wait", "--now", at("08:00"), exits=1)
    assert report["runs"][0]["status"] == "ok" and 'the plugin "p" failed' in report["errors"][0]
    assert any('"p"' in line for line in home.json("status", exits=1)["attention"])
