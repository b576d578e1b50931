"""`/run`, and `/retry`, which repeats a run for its own slot and event."""

from runner.base.errors import RunnerError
from runner.engine.manual import free_job
from runner.engine.orders import Order, Person, job_named
from runner.engine.runtime import Runtime
from runner.ledger.database import Transaction
from runner.ledger.jobs import JobState
from runner.model.job import Job
from runner.model.lifecycle import FAILURES
from runner.model.run import Run, Trigger
from runner.model.slots import is_superseded


def _run(runtime: Runtime, tx: Transaction, name: str, _: Person) -> str:
    job = job_named(tx, name)
    return _started(job, _enter(runtime, tx, job, int(runtime.clock.now())))


def _retry(runtime: Runtime, tx: Transaction, number: str, _: Person) -> str:
    is_number = number.isascii() and number.isdigit() and len(number) < 16
    if not (is_number and tx.runs.exists(int(number))):
        raise RunnerError("give the number of a run that is on record; /run takes a job's name")
    failed = tx.runs.get(int(number))
    row, event = tx.jobs.get(failed.job_id), tx.runs.payload(failed.id)
    if failed.status not in FAILURES or failed.record_only or failed.has_overrides:
        raise RunnerError(f"run {number} is not a failed run that can be repeated; use /run")
    if row.last_result != failed.id and not row.failures and (failed.upstream or not event):
        raise RunnerError(f'"{row.name}" has succeeded since; /run starts it all the same')
    job = job_named(tx, row.name)
    now = runtime.clock.now()
    # If later slots have come, the job has gone on failing, and a run for now is what is wanted.
    slot = int(now) if not event and is_superseded(job, failed.slot, now) else failed.slot
    run = _enter(
        runtime, tx, job, slot, upstream=failed.upstream, is_past=bool(event and failed.is_past)
    )
    if event:
        tx.runs.keep_payload(run.id, event)
    return _started(job, run)


def _enter(runtime: Runtime, tx: Transaction, job: Job, slot: int, **columns: object) -> Run:
    job_id = free_job(tx, job)
    if tx.jobs.get(job_id).state == JobState.INVALID:
        raise RunnerError(f'"{job.name}" is invalid; /why says how')
    tx.count_step()  # An older copy of the ledger would hear the order again.
    return tx.runs.enter_unscheduled(job_id, Trigger.MANUAL, slot, runtime.clock.now(), **columns)


def _started(job: Job, run: Run) -> str:
    return f'Started "{job.name}" as run {run.id}.'


ORDERS = {"run": Order("JOB", _run), "retry": Order("ID", _retry)}
