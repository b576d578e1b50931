"""How a job is now, which `why` says first: its latest slot may tell another story."""

from datetime import datetime
from typing import Any

from runner.base.times import wall_time
from runner.engine.history import entry_of
from runner.ledger.database import Ledger
from runner.ledger.jobs import JobState
from runner.model.job import Job
from runner.model.lifecycle import FAILURES, Status
from runner.model.run import Reason
from runner.registry.entry import Entry
from runner.views.advice import ADVICE
from runner.views.health import Health
from runner.views.story import Story
from runner.views.why import cause_of

Json = dict[str, Any]


def lead_with_present(story: Story, ledger: Ledger, health: Health, entry: Entry) -> None:
    job, row = story.job, story.row
    for run in health.live.get(row.id, [])[:1] if row else ():
        story.live = entry_of(ledger, run.id)
    if not job or story.verdict == "invalid":
        return
    result = entry_of(ledger, row.last_result) if row and row.last_result else None
    if entry.written is None and row and row.state == JobState.REMOVED:
        story.present, story.advice = ["The job has been removed."], []
        return
    if result and _has_mended(story, result):
        _make_past(story, job)
    lead = [_state_in_words(story, job, health.of(entry), result, entry.paused_until)]
    lead += [_live_in_words(story, job, story.live)] if story.live else []
    lead += [e.reason for e in health.ailments if e[:2] == (story.name, "flagged")]
    story.present = list(filter(None, lead))


def lead_with_broken_registry(story: Story) -> None:
    story.present.insert(0, "The registry is broken, so this is about its last good copy.")
    story.advice.insert(0, "Mend registry.json; `runner validate` says where.")


def _state_in_words(
    story: Story, job: Job, health: Json, result: Json | None, paused_until: int | None
) -> str | None:
    state, reason = health["state"], (health["reason"] or "").rstrip(".")
    is_told = not result or result["id"] == (story.run or {}).get("id")
    if state == "paused":
        until = f" until {wall_time(paused_until, job.zone)}" if paused_until else ""
        story.advice.insert(0, ADVICE[Reason.PAUSED].text)
        return f"It is paused{until}{f', and {reason}' * bool(reason)}."
    if state == "failing" and result and not is_told:
        story.advice.insert(0, f"Read `runner logs {{job}} --run {result['id']}`.")
        return f"It is failing: {_named(result)} ended as {result['status']} ({reason})."
    if state == "well" and result and not is_told and result["status"] == Status.OK:
        return f"It is well: {_named(result)} succeeded at {_time(result['finished_at'], job)}."
    if state == "well":
        return "It is well." if story.verdict == Status.OK and not story.step else None
    if state == "undelivered":
        if not any("runner outbox" in each for each in story.advice):
            story.advice.insert(0, "See `runner outbox`, and `retry` or `drop` the message.")
        return f"It needs attention: {reason}."
    if state in ("overdue", "stuck"):
        return f"It is {state}: {reason}."
    return None if health["ok"] or state == "flagged" else f"It is {state}."


def _live_in_words(story: Story, job: Job, run: Json) -> str:
    if run["retry_at"]:
        return f"Run {run['id']} has failed, and is tried again at {_time(run['retry_at'], job)}."
    if run["id"] == (story.run or {}).get("id"):
        return f"It is {'held' if run['reason_code'] == Reason.HELD else run['status']}."
    return f"Just now {_named(run)} is {run['status']}."


def _has_mended(story: Story, result: Json) -> bool:
    told = story.run
    if not (told and told["status"] in (*FAILURES, Status.MISSED)):
        return False
    return bool(result["id"] > told["id"] and result["status"] in (Status.OK, Status.SKIPPED))


def _make_past(story: Story, job: Job) -> None:
    """Nothing is left to do about a failure that a later run has made good."""
    assert story.run
    run, reason = story.run, (story.run["reason"] or "").rstrip(".")
    ending = f"ended as {run['status']} ({reason})"
    story.sentences = [f"Before that, run {run['id']} for {_time(run['slot'], job)} {ending}."]
    story.advice = []


def _named(run: Json) -> str:
    cause = "" if run["trigger"] == "schedule" else f", started {cause_of(run)},"
    return f"run {run['id']}{cause}"


def _time(moment: str, job: Job) -> str:
    return wall_time(datetime.fromisoformat(moment).timestamp(), job.zone)
