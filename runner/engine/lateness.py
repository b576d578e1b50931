"""`max_late` for runs that were claimed in time, and have waited ever since."""

from functools import cache

from runner.base.times import MINUTE, format_duration
from runner.engine.hooks import features
from runner.engine.runtime import Runtime
from runner.ledger.database import Transaction
from runner.model.job import Job
from runner.model.lifecycle import Status
from runner.model.run import Reason, Run
from runner.model.slots import Verdict, allowed_lateness


def miss_late_runs(runtime: Runtime, tx: Transaction, now: float) -> None:
    job_of = cache(lambda job_id: tx.jobs.get(job_id).job())
    for run in tx.runs.unstarted(slot_before=now - MINUTE):
        if not _is_too_late(tx, run, job_of(run.job_id), now):
            continue
        if run.is_delegated:
            for feature in features():
                feature.withdrawal_requested(tx, run, Reason.TOO_LATE)
        else:
            miss(runtime, tx, run)


def miss(runtime: Runtime, tx: Transaction, run: Run) -> None:
    job = tx.jobs.get(run.job_id).job()
    reason = f"it was still waiting to start after max_late ({format_duration(_allowed(run, job))})"
    tx.runs.drop(run, Verdict(Status.MISSED, Reason.TOO_LATE, reason), runtime.clock.now())
    tx.jobs.note_miss(run.job_id, run.id)
    for feature in features():
        feature.run_missed(runtime, tx, run, job, reason)


def _is_too_late(tx: Transaction, run: Run, job: Job, now: float) -> bool:
    # By default the time counts from the claim, so that a backlog may drain.
    since = tx.runs.claimed_at(run.id) if job.max_late is None else run.slot + job.start_offset
    late = (now - since) // MINUTE * MINUTE
    return late > allowed_lateness(job) and late > _allowed(run, job)


def _allowed(run: Run, job: Job) -> float:
    following = next(job.schedule.slots_from(run.slot + 1, job.zone), None) if job.schedule else 0
    return allowed_lateness(job, run.slot, following)
