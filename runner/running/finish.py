"""The one transaction that records an outcome, keeps the checkpoint and queues the messages."""

import sqlite3
import time

from runner.ledger.messages import Content
from runner.ledger.runs import Outcome
from runner.running.attempt import Attempt
from runner.runtime import Runtime
from runner.times import DAY, MINUTE

# Ticks arrive at about the same second of each minute, and a run fails a moment after one. Without
# some slack, a delay of one minute would always take two.
_TICK_SLACK = 5
_WAITS_FOR_DISK = (1, 2, 4, 8, 15)


def finish(runtime: Runtime, attempt: Attempt, outcome: Outcome) -> None:
    """The job's lock must still be held."""
    for wait in (*_WAITS_FOR_DISK, None):
        try:
            with runtime.ledger.transaction():
                _record(runtime, attempt, outcome)
            break
        except sqlite3.OperationalError:  # The result exists only here, so it is worth waiting.
            if wait is None:
                raise
            time.sleep(wait)
    attempt.scratch.remove()


def _record(runtime: Runtime, attempt: Attempt, outcome: Outcome) -> None:
    ledger, now, run, job = runtime.ledger, runtime.clock.now(), attempt.run, attempt.job
    if _will_retry(runtime, attempt, outcome):
        delay = min(job.retry_delay * 2 ** (run.attempt - 1), max(DAY, job.retry_delay))
        ledger.runs.requeue(run, outcome, now + delay - (_TICK_SLACK if delay >= MINUTE else 0))
        return
    ledger.runs.finish(run, outcome, now)
    for name, value in outcome.carry.items():
        ledger.jobs.carry(run.job_id, name, value)
    if outcome.output and not attempt.rehearsal:
        ledger.jobs.note_output(run.job_id, run.id)
        content = Content(outcome.output, job.name, run.slot, job.timezone)
        for target in job.deliver:
            ledger.messages.queue(run.id, target, content, now)


def _will_retry(runtime: Runtime, attempt: Attempt, outcome: Outcome) -> bool:
    return (
        outcome.status in ("failed", "timeout")
        and attempt.run.attempt <= attempt.job.retries
        and attempt.run.trigger != "manual"
        and runtime.ledger.jobs.get(attempt.run.job_id).state in ("active", "invalid")
        and not attempt.scratch.cancel.exists()
    )
