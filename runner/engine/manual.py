"""Running a job by hand, in the process of the command."""

from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from runner.base.disk import require_room
from runner.base.errors import RunnerError
from runner.base.locks import job_lock_name, try_lock
from runner.engine.attempt import Attempt
from runner.engine.finish import run_to_completion
from runner.engine.hooks import features
from runner.engine.outbox.manual import deliver_now
from runner.engine.pool import start_workers
from runner.engine.queue import workers_for_runs
from runner.engine.recovery import recover
from runner.engine.runtime import Runtime
from runner.engine.sync import refresh
from runner.ledger.database import Transaction
from runner.ledger.jobs import JobState
from runner.model.job import Job
from runner.model.lifecycle import Status
from runner.model.run import Reason, Run, Trigger
from runner.model.slots import is_superseded
from runner.process.steps import Echo


class Busy(RunnerError):
    """The job has a live run."""


def get_ready(runtime: Runtime) -> None:
    """Does what a tick does before it starts anything."""
    require_room(runtime.home)
    runtime.ledger.check()
    recover(runtime)
    runtime.stop_on_signals()
    refresh(runtime)


def run_now(
    runtime: Runtime, job: Job, slot: int, echo: Echo, trigger: str = Trigger.MANUAL, **kind: object
) -> int:
    """Runs the job once, and makes the first delivery attempts. Returns the run's id.

    Call `get_ready` first. `kind` has further columns for the entry, such as `record_only`.
    """

    def enter(tx: Transaction) -> Run:
        job_id, now = free_job(tx, job), runtime.clock.now()
        return tx.runs.enter_unscheduled(job_id, trigger, slot, now, **kind)

    return run_entered(runtime, job, enter, echo)


def run_entered(runtime: Runtime, job: Job, enter: Callable[[Transaction], Run], echo: Echo) -> int:
    elsewhere = (feature.run_by_hand(runtime, job, enter, echo) for feature in features())
    run = next(filter(None, elsewhere), None)
    run = run or run_here(runtime, enter, lambda run: Attempt(runtime, run, job, echo=echo))
    # Runs that waited for this one, or for its room, need not wait for a tick.
    start_workers(runtime, workers_for_runs(runtime))
    if runtime.ledger.runs.get(run.id).status is Status.QUEUED:  # Its holder may have a question.
        deliver_now(runtime, runtime.ledger.messages.due_targets(runtime.clock.now()))
    elif not (run.record_only or run.is_muted):
        deliver_now(runtime, job.deliver)
    return run.id


def free_job(tx: Transaction, job: Job) -> int:
    if not (row := tx.jobs.named(job.name)):
        raise RunnerError(f'"{job.name}" has just been removed')
    if live := tx.runs.live(row.id):
        raise Busy(
            f'"{job.name}" is already {live[0].status} (run {live[0].id}); '
            "wait for it, or use `runner cancel`"
        )
    return row.id


def stand_in_for(tx: Transaction, job: Job, purpose: str, now: float) -> int:
    """The id of a job for runs that count against the budgets, and are not in `job`'s history."""
    name = f"{job.name} ({purpose})"
    row = tx.jobs.named(name) or tx.jobs.create(name)
    if row.state != JobState.REMOVED:
        raise RunnerError(f'a {purpose} needs the name "{name}", which one of your jobs has')
    if tx.runs.live(row.id):
        raise Busy(f'a {purpose} of "{job.name}" is under way already')
    # As a removed job it is never scheduled, and retention clears it away.
    row.spec = msgspec.json.encode(Job(name=name, timezone=job.timezone, timeout=job.timeout))
    row.timezone, row.removed_at = job.timezone, now
    tx.jobs.save(row)
    return row.id


def run_here(
    runtime: Runtime, enter: Callable[[Transaction], Run], make: Callable[[Run], Attempt]
) -> Run:
    """Starts the queued run that `enter` gives, and completes the attempt that `make` makes."""
    with runtime.ledger.transaction() as tx:
        run = enter(tx)
        # The worker of a run that has just ended may hold the lock for a moment longer.
        lock = try_lock(runtime.home, job_lock_name(run.job_id), wait=2)
        if not lock:
            raise Busy(f'another process holds the lock of "{tx.jobs.get(run.job_id).name}"')
        attempt = make(tx.runs.start(run, runtime.clock.now()))
    try:
        run_to_completion(attempt)
    finally:
        lock.release()
    return run


def enter_again(tx: Transaction, earlier: Run, job: Job, now: float) -> Run:
    """As `enter_for_cause`; but if later slots have come, a run for now is what is wanted."""
    if not tx.runs.payload(earlier.id) and is_superseded(job, earlier.slot, now):
        earlier = replace(earlier, slot=int(now))
    return enter_for_cause(tx, earlier, job, now)


def enter_for_cause(tx: Transaction, earlier: Run, job: Job, now: float) -> Run:
    """Queues a run by hand that has the cause of an earlier one: its slot, upstream and event."""
    event = tx.runs.payload(earlier.id)
    is_past = earlier.is_past if event else is_superseded(job, earlier.slot, now)
    cause = {"upstream": earlier.upstream, "is_past": is_past}
    run = tx.runs.enter_unscheduled(free_job(tx, job), Trigger.MANUAL, earlier.slot, now, **cause)
    if event:
        tx.runs.keep_payload(run.id, event)
    return run


def run_again(runtime: Runtime, job: Job, run_id: int, echo: Echo) -> int:
    """A run that waits for a retry has it now. Any other is repeated as a new run."""

    def enter(tx: Transaction) -> Run:
        earlier = tx.runs.get(run_id) if tx.runs.exists(run_id) else None
        if not (earlier and tx.jobs.get(earlier.job_id).name == job.name):
            raise RunnerError(f'"{job.name}" has no run {run_id}; see `runner history`')
        if earlier.record_only or earlier.is_muted or earlier.has_overrides:
            raise RunnerError(f"run {run_id} was started with options; repeat its command")
        if earlier.reason_code == Reason.RETRY and not earlier.is_delegated:
            return earlier
        return enter_for_cause(tx, earlier, job, runtime.clock.now())

    return run_entered(runtime, job, enter, echo)
