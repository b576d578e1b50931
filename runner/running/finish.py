"""The one transaction that records an outcome, keeps the checkpoint and queues the messages."""

import sqlite3
import time

from runner.ledger.runs import Outcome
from runner.pipeline.consequences import draw_consequences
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
    observers = Observers(runtime, attempt)
    observers.started()
    _finish(runtime, attempt, attempt.perform())
    observers.finished()


def _finish(runtime: Runtime, attempt: Attempt, outcome: Outcome) -> None:
    for wait in (*_WAITS_FOR_DISK, None):
        try:
            with runtime.ledger.turn():
                _record(runtime, attempt, outcome)
            break
        except sqlite3.OperationalError:  # The result exists only here, so it is worth waiting.
            if wait is None:
                raise
            time.sleep(wait)
    attempt.scratch.remove()


def _record(runtime: Runtime, attempt: Attempt, outcome: Outcome) -> None:
    ledger, now, run, job = runtime.ledger, runtime.clock.now(), attempt.run, attempt.job
    ledger.spending.abandon(run.id)
    if _will_retry(runtime, attempt, outcome):
        delay = min(job.retry_delay * 2 ** (run.attempt - 1), max(DAY, job.retry_delay))
        ledger.runs.requeue(run, outcome, now + delay - (_TICK_SLACK if delay >= MINUTE else 0))
        return
    ledger.runs.finish(run, outcome, now)
    for name, value in outcome.carry.items():
        ledger.jobs.carry(run.job_id, name, value)
    if attempt.rehearsal:
        return
    draw_consequences(runtime, run, job, outcome)
    if letter := attempt.letter:
        for target in job.deliver:
            ledger.messages.queue(run.id, target, letter.content, now, letter.files)


def _will_retry(runtime: Runtime, attempt: Attempt, outcome: Outcome) -> bool:
    return (
        outcome.status in ("failed", "timeout")
        and not outcome.permanent
        and attempt.run.attempt <= attempt.job.retries
        and attempt.run.trigger != "manual"
        and runtime.ledger.jobs.get(attempt.run.job_id).state in ("active", "invalid")
        and not attempt.scratch.cancel.exists()
    )
