"""The one transaction that records an outcome, keeps the checkpoint and queues the messages."""

import sqlite3
import time
from collections.abc import Callable
from typing import TypeVar

from runner.base.times import DAY, MINUTE, start_of_minute
from runner.engine.attempt import Attempt
from runner.engine.hooks import features
from runner.engine.observers import Observers
from runner.engine.perform import Held, perform
from runner.engine.runtime import Runtime
from runner.engine.triggers import enter_follow_ups
from runner.ledger.database import Transaction
from runner.ledger.jobs import JobState
from runner.model.job import Job
from runner.model.lifecycle import FAILURES, Status
from runner.model.run import Outcome, Result, Run, Trigger

# Ticks arrive at about the same second of each minute, and a run fails a moment after one. Without
# some slack, a delay of one minute would always take two.
_TICK_SLACK = 5
_WAITS_FOR_DISK = (1, 2, 4, 8, 15)

Written = TypeVar("Written")


def run_to_completion(attempt: Attempt) -> list[int]:
    """Performs the attempt and records it, under its job's lock. Returns the follow-ups' ids."""
    runtime, run, job = attempt.runtime, attempt.run, attempt.job
    observers = Observers(runtime, run, job)
    ending = perform(attempt, on_admitted=observers.started)

    def write(tx: Transaction) -> list[int] | None:
        if attempt.held and tx.runs.get(run.id).status is not Status.QUEUED:
            return None  # It was cancelled while we asked about its release.
        cancelled = attempt.scratch.cancel.exists()
        if isinstance(ending, Result):
            return record(runtime, tx, run, job, ending, cancelled=cancelled)
        if cancelled:
            return record(runtime, tx, run, job, Result(Outcome.cancelled()))
        _hold(runtime, tx, run, ending)
        return None

    if (follow_ups := commit(attempt, write)) is not None:
        observers.finished()
    return follow_ups or []


def commit(attempt: Attempt, write: Callable[[Transaction], Written]) -> Written:
    """The result exists only in this process, so a full or busy disk is worth waiting for."""
    waits = iter(_WAITS_FOR_DISK)
    while True:
        try:
            with attempt.runtime.ledger.worker_transaction() as tx:
                written = write(tx)
        except sqlite3.OperationalError:
            if not (wait := next(waits, None)):
                raise
            time.sleep(wait)
        else:
            attempt.scratch.remove()
            return written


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
    now, outcome = runtime.clock.now(), result.outcome
    for feature in features():
        feature.attempt_ended(tx, run)
    if not cancelled and _may_retry(tx, run, job, outcome):
        tx.runs.retry(run, outcome, (ended_at or now) + _retry_delay(run, job))
        return []
    tx.runs.finish(run, outcome, ended_at or now)
    if run.record_only:
        return []

    for name, value in outcome.carry.items():
        tx.jobs.carry(run.job_id, name, value)
    if outcome.shows_success or outcome.status in FAILURES:
        tx.jobs.set_last_result(run.job_id, run.id)
    if outcome.output:
        tx.jobs.set_last_output(run.job_id, run.id)
    if message := result.message:
        for target in job.deliver:
            tx.messages.queue(run.id, target, message.content, now, message.files)
    for feature in features():
        feature.run_ended(runtime, tx, run, job, outcome)
    return enter_follow_ups(runtime, tx, run, job, outcome)


def _hold(runtime: Runtime, tx: Transaction, run: Run, held: Held) -> None:
    for feature in features():
        feature.attempt_ended(tx, run)
    # A time that has passed would make this worker ask again at once, and without end.
    next_tick = start_of_minute(runtime.clock.now()) + MINUTE
    tx.runs.hold(run, held.reason, max(held.until or 0, next_tick), held.result)


def _may_retry(tx: Transaction, run: Run, job: Job, outcome: Outcome) -> bool:
    return (
        outcome.status in (Status.FAILED, Status.TIMEOUT)
        and not (outcome.permanent or run.record_only)
        and run.attempt <= job.retries
        and run.trigger != Trigger.MANUAL
        and tx.jobs.get(run.job_id).state in (JobState.ACTIVE, JobState.INVALID)
    )


def _retry_delay(run: Run, job: Job) -> float:
    delay = min(job.retry_delay * 2.0 ** (run.attempt - 1), max(DAY, job.retry_delay))
    return delay - _TICK_SLACK if delay >= MINUTE else delay
