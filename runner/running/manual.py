"""Running and cancelling a job by hand."""

import time

from runner.errors import RunnerError
from runner.ledger.runs import LIVE, Run
from runner.locks import job_lock_name, try_lock
from runner.outbox.by_hand import deliver_now
from runner.registry.model import Job
from runner.running.attempt import Attempt
from runner.running.dispatch import Crew, startable
from runner.running.finish import see_through
from runner.running.groups import GRACE_SECONDS
from runner.running.recovery import recover
from runner.running.scratch import Scratch
from runner.running.steps import Echo
from runner.running.worker import stop_on_signals
from runner.runtime import Runtime
from runner.schedules.due import RUN, Stretch
from runner.sync import refresh


def run_now(runtime: Runtime, job: Job, slot: int, echo: Echo, rehearsal: bool) -> int:
    """Runs the job in this process, once, and makes the first delivery attempts. Returns its id."""
    ledger = runtime.ledger
    recover(runtime)
    stop_on_signals(runtime)
    refresh(runtime)
    with ledger.transaction():
        row, now = ledger.jobs.named(job.name), runtime.clock.now()
        if not row:
            raise RunnerError(f'"{job.name}" has just been removed')
        if live := ledger.runs.live(row.id):
            raise RunnerError(
                f'"{job.name}" is already {live[0].status} (run {live[0].id}); '
                "wait for it, or use `runner cancel`"
            )
        # The worker of a run that has just ended may hold the lock for a moment longer.
        lock = try_lock(runtime.home, job_lock_name(row.id), wait=2)
        if not lock:
            raise RunnerError(f'another process holds the lock of "{job.name}"')
        run_id = ledger.runs.enter(row.id, "manual", Stretch(slot, slot, 1, RUN), now)
        assert run_id
        run = ledger.runs.start(ledger.runs.get(run_id), now)
        attempt = Attempt(runtime, run, job, echo, rehearsal)
        attempt.scratch.create()
    try:
        see_through(runtime, attempt)
    finally:
        lock.release()

    # Runs that waited for this one, or for its room, need not wait for a tick.
    Crew(runtime).spawn(len(startable(runtime)))
    if not rehearsal:
        deliver_now(runtime, job.deliver)
    return run_id


def cancel(runtime: Runtime, job_id: int) -> list[Run]:
    """Cancels the job's live runs, and waits for them to end."""
    ledger = runtime.ledger
    with ledger.transaction():
        live = ledger.runs.live(job_id)
        ledger.runs.cancel_queued(job_id, "cancelled", "cancelled by hand", runtime.clock.now())
        for run in ledger.runs.live(job_id):
            Scratch(runtime.home, run.id).cancel.touch()
    recover(runtime)
    deadline = time.monotonic() + GRACE_SECONDS + 5
    while any(ledger.runs.get(run.id).status in LIVE for run in live):
        if time.monotonic() > deadline:
            raise RunnerError("the run was asked to stop, but has not ended yet")
        time.sleep(0.05)
    return live
