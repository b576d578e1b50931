"""`/run`, and `/retry`, which repeats a run for its own slot and event."""

from runner.base.errors import RunnerError
from runner.engine.manual import enter_again, free_job
from runner.engine.operations import Operation, Person, job_named
from runner.engine.runtime import Runtime
from runner.features.chat_control.store import STARTERS
from runner.ledger.database import Transaction
from runner.ledger.jobs import JobState
from runner.model.job import Job
from runner.model.lifecycle import FAILURES
from runner.model.run import Run, Trigger


def _run(runtime: Runtime, tx: Transaction, name: str, person: Person) -> str:
    job, now = _runnable(tx, name), runtime.clock.now()
    run = tx.runs.enter_unscheduled(free_job(tx, job), Trigger.MANUAL, int(now), now)
    return _started(tx, job, run, person)


def _retry(runtime: Runtime, tx: Transaction, number: str, person: Person) -> str:
    is_number = number.isascii() and number.isdigit() and len(number) < 16
    if not (is_number and tx.runs.exists(int(number))):
        raise RunnerError("give the number of a run that is on record; /run takes a job's name")
    failed = tx.runs.get(int(number))
    row, event = tx.jobs.get(failed.job_id), tx.runs.payload(failed.id)
    if failed.status not in FAILURES or failed.record_only or failed.has_overrides:
        raise RunnerError(f"run {number} is not a failed run that can be repeated; use /run")
    if row.last_result != failed.id and not row.failures and (failed.upstream or not event):
        raise RunnerError(f'"{row.name}" has succeeded since; /run starts it all the same')
    job = _runnable(tx, row.name)
    return _started(tx, job, enter_again(tx, failed, job, runtime.clock.now()), person)


def _runnable(tx: Transaction, name: str) -> Job:
    job = job_named(tx, name)
    if (row := tx.jobs.named(job.name)) and row.state == JobState.INVALID:
        raise RunnerError(f'"{job.name}" is invalid; /why says how')
    return job


def _started(tx: Transaction, job: Job, run: Run, person: Person) -> str:
    tx.remember(STARTERS, tx.memory(STARTERS) | {str(run.id): person.target})
    tx.count_step()  # An older copy of the ledger would hear the order again.
    return f'Started "{job.name}" as run {run.id}.'


OPERATIONS = {"run": Operation("JOB", _run), "retry": Operation("ID", _retry)}
