"""The one transaction that records an outcome, keeps the checkpoint and queues the messages."""

import sqlite3
import time
from collections.abc import Callable

from runner.ledger.runs import Outcome, Run
from runner.outbox.compose import Letter
from runner.pipeline.consequences import draw_consequences
from runner.registry.model import Job
from runner.running.attempt import Attempt
from runner.running.observers import Observers
from runner.runtime import Runtime
from runner.times import DAY, MINUTE

# Ticks arrive at about the same second of each minute, and a run fails a moment after one. Without
# some slack, a delay of one minute would always take two.
_TICK_SLACK = 5
_WAITS_FOR_DISK = (1, 2, 4, 8, 15)


def see_through(runtime: Runtime, attempt: Attempt) -> None:
    """Performs the attempt and records it. The job's lock must be held."""
    run, job, rehearsal = attempt.run, attempt.job, attempt.rehearsal
    observers = Observers(runtime, run, job, rehearsal)
    observers.started()
    outcome = attempt.perform()

    def write() -> None:
        cancelled = attempt.scratch.cancel.exists()
        record(runtime, run, job, outcome, attempt.letter, rehearsal=rehearsal, cancelled=cancelled)

    commit(runtime, attempt, write)
    observers.finished()


def commit(runtime: Runtime, attempt: Attempt, write: Callable[[], None]) -> None:
    for wait in (*_WAITS_FOR_DISK, None):
        try:
            with runtime.ledger.turn():
                write()
            break
        except sqlite3.OperationalError:  # The result exists only here, so it is worth waiting.
            if wait is None:
                raise
            time.sleep(wait)
    attempt.scratch.remove()


def record(
    runtime: Runtime,
    run: Run,
    job: Job,
    outcome: Outcome,
    letter: Letter | None,
    *,
    rehearsal: bool,
    cancelled: bool = False,
    ended_at: float | None = None,
) -> None:
    """Needs a transaction."""
    ledger, now = runtime.ledger, runtime.clock.now()
    ledger.spending.abandon(run.id)
    if not cancelled and _may_retry(runtime, run, job, outcome):
        delay = min(job.retry_delay * 2 ** (run.attempt - 1), max(DAY, job.retry_delay))
        delay -= _TICK_SLACK if delay >= MINUTE else 0
        ledger.runs.requeue(run, outcome, (ended_at or now) + delay)
        return
    ledger.runs.finish(run, outcome, ended_at or now)
    for name, value in outcome.carry.items():
        ledger.jobs.carry(run.job_id, name, value)
    if rehearsal:
        return
    draw_consequences(runtime, run, job, outcome)
    if letter:
        for target in job.deliver:
            ledger.messages.queue(run.id, target, letter.content, now, letter.files)


def _may_retry(runtime: Runtime, run: Run, job: Job, outcome: Outcome) -> bool:
    return (
        outcome.status in ("failed", "timeout")
        and not outcome.permanent
        and run.attempt <= job.retries
        and run.trigger != "manual"
        and runtime.ledger.jobs.get(run.job_id).state in ("active", "invalid")
    )
