"""The one transaction that records an outcome, keeps the checkpoint and queues the messages."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Literal, TypeVar

import msgspec

from runner.base.errors import EXPECTED
from runner.base.times import DAY, MINUTE, start_of_minute
from runner.engine.attempt import Attempt
from runner.engine.hooks import features
from runner.engine.observers import Observers
from runner.engine.perform import Held, perform
from runner.engine.persist import persist
from runner.engine.runtime import Runtime
from runner.engine.triggers import enter_follow_ups
from runner.ledger.database import Transaction
from runner.ledger.jobs import JobState
from runner.model.job import Job
from runner.model.lifecycle import FAILURES, Status
from runner.model.message import Content
from runner.model.run import Outcome, Result, Run

# Ticks arrive at about the same second of each minute, and a run fails a moment after one. Without
# some slack, a delay of one minute would always take two.
_TICK_SLACK = 5

Written = TypeVar("Written")


def run_to_completion(attempt: Attempt, *, sync: bool = True) -> list[int]:
    """Performs the attempt and records it, under its job's lock. Returns the follow-ups' ids."""
    runtime, run, job = attempt.runtime, attempt.run, attempt.job
    observers = Observers(runtime, run, job)

    def on_admitted() -> None:
        if run.held_by:
            attempt.scratch.asking.unlink(missing_ok=True)
        observers.started()

    ending = perform(attempt, on_admitted)

    def write(tx: Transaction) -> list[int] | None:
        if attempt.held and tx.runs.get(run.id).status is not Status.QUEUED:
            return None  # It was cancelled while we asked about its release.
        cancelled = attempt.scratch.cancel.exists()
        if isinstance(ending, Result):
            return record(runtime, tx, run, job, ending, cancelled=cancelled)
        if cancelled:
            return record(runtime, tx, run, job, Result(Outcome.cancelled()))
        state = tx.jobs.get(run.job_id).state
        if state == JobState.REMOVED or (state == JobState.PAUSED and not run.is_by_hand):
            stopped = Outcome(Status.CANCELLED, state, f"the job was {state}")
            stopped.logs = attempt.steps.logs
            return record(runtime, tx, run, job, Result(stopped))
        _hold(runtime, tx, run, ending)
        for feature in features():
            feature.run_held(runtime, tx, attempt)
        return None

    try:
        with nullcontext() if sync else runtime.ledger.unsynced():
            follow_ups = commit(attempt, write)
    except EXPECTED:
        if isinstance(ending, Result):
            _leave_for_recovery(attempt, ending)
        raise
    if follow_ups is not None:
        observers.finished()
    return follow_ups or []


def commit(attempt: Attempt, write: Callable[[Transaction], Written]) -> Written:
    written = persist(attempt.runtime, write)
    attempt.scratch.remove()
    return written


def _leave_for_recovery(attempt: Attempt, result: Result) -> None:
    """Even a full disk takes an empty file, which then says what happened."""
    with suppress(OSError):
        attempt.scratch.result.write_bytes(msgspec.json.encode(result))


def try_recording(tx: Transaction, run: Run) -> None:
    """Writes where the run's end will be written, so that damage shows before the job starts."""
    with tx.undone():
        tx.runs.finish(run, Outcome(Status.OK, output="?"), 0)
        tx.jobs.carry(run.job_id, "?", b"?")
        tx.messages.queue(run.id, "?", Content("", "", 0, "UTC"), 0)


def record(
    runtime: Runtime,
    tx: Transaction,
    run: Run,
    job: Job,
    result: Result,
    *,
    cancelled: bool = False,
    ended_at: float | None = None,
) -> list[int]:
    """Records the end of an attempt, and all that follows from it. Returns the follow-ups' ids."""
    for feature in features():
        result = feature.amend_result(tx, run, job, result)
        feature.attempt_ended(tx, run)
    now, outcome = runtime.clock.now(), result.outcome
    if not cancelled and _may_retry(tx, run, job, outcome):
        tx.runs.retry(run, outcome, (ended_at or now) + _retry_delay(run, job))
        return []
    tx.runs.finish(run, outcome, ended_at or now)
    if run.record_only:
        return []

    is_outdated = _is_outdated(tx, run, "last_result")
    for name, value in outcome.carry.items():
        # Input counts as handled only if somebody was told of it.
        if not run.is_past or (name == "checkpoint" and not (run.is_muted or is_outdated)):
            tx.jobs.carry(run.job_id, name, value)
    at = run.slot if run.is_past else ended_at or now
    if outcome.output and not _is_outdated(tx, run, "last_output"):
        tx.jobs.note_output(run.job_id, run.id, at)
    # Nobody watches a follow-up, so its failure counts whatever its slot.
    if not is_outdated or (run.upstream and outcome.status in FAILURES):
        if outcome.shows_success:
            tx.jobs.note_success(run.job_id, run.id, at)
        elif outcome.status in FAILURES:
            tx.jobs.note_failure(run.job_id, run.id)
        for feature in features():
            feature.run_ended(runtime, tx, run, job, outcome)
    if run.is_muted:
        return []
    if message := result.message:
        release_at = next(filter(None, (each.release_time(job, now) for each in features())), None)
        for target in job.deliver:
            content, files = message.content, message.files
            tx.messages.queue(run.id, target, content, now, files, release_at=release_at)
    for feature in features() if outcome.output else ():
        feature.output_published(tx, run, outcome.output, at)
    return enter_follow_ups(runtime, tx, run, job, outcome)


def _is_outdated(tx: Transaction, run: Run, mark: Literal["last_output", "last_result"]) -> bool:
    """Whether the job has had that for a later slot than this run's."""
    marked = getattr(tx.jobs.get(run.job_id), mark) if run.is_past else None
    return bool(marked and tx.runs.exists(marked) and tx.runs.get(marked).slot > run.slot)


def _hold(runtime: Runtime, tx: Transaction, run: Run, held: Held) -> None:
    for feature in features():
        feature.attempt_ended(tx, run)
    # A time that has passed would make this worker ask again at once, and without end.
    next_tick = start_of_minute(runtime.clock.now()) + MINUTE
    tx.runs.hold(run, held.reason, max(held.until or 0, next_tick), held.by, held.result)


def _may_retry(tx: Transaction, run: Run, job: Job, outcome: Outcome) -> bool:
    return (
        outcome.status in (Status.FAILED, Status.TIMEOUT)
        and not (outcome.permanent or run.record_only)
        and run.attempt <= job.retries
        and not run.is_by_hand
        and tx.jobs.get(run.job_id).state in (JobState.ACTIVE, JobState.INVALID)
    )


def _retry_delay(run: Run, job: Job) -> float:
    delay = min(job.retry_delay * 2.0 ** (run.attempt - 1), max(DAY, job.retry_delay))
    return delay - _TICK_SLACK if delay >= MINUTE else delay
