"""Running and cancelling a job by hand."""

import time

from runner.errors import RunnerError
from runner.ledger.runs import LIVE, Run
from runner.locks import job_lock_name, try_lock
from runner.outbox.by_hand import deliver_now
from runner.registry.model import Job
from runner.remote.by_hand import await_run, await_stop, write_off
from runner.remote.exchange import hear
from runner.remote.handover import hand_over
from runner.running.attempt import Attempt
from runner.running.dispatch import Crew, has_remote_work, startable
from runner.running.finish import see_through
from runner.running.groups import GRACE_SECONDS
from runner.running.recovery import recover
from runner.running.scratch import Scratch
from runner.running.steps import Echo
from runner.running.worker import stop_on_signals
from runner.runtime import Runtime
from runner.sync import refresh


def run_now(runtime: Runtime, job: Job, slot: int, echo: Echo, rehearsal: bool) -> int:
    """Runs the job once, and makes the first delivery attempts. Returns the run's id."""
    recover(runtime)
    stop_on_signals(runtime)
    refresh(runtime)
    run_id = (_run_abroad if job.queue else _run_here)(runtime, job, slot, echo, rehearsal)
    # Runs that waited for this one, or for its room, need not wait for a tick.
    Crew(runtime).spawn(len(startable(runtime)) + has_remote_work(runtime))
    if not rehearsal:
        deliver_now(runtime, job.deliver)
    return run_id


def _run_here(runtime: Runtime, job: Job, slot: int, echo: Echo, rehearsal: bool) -> int:
    with runtime.ledger.transaction():
        run = _enter(runtime, job, slot)
        # The worker of a run that has just ended may hold the lock for a moment longer.
        lock = try_lock(runtime.home, job_lock_name(run.job_id), wait=2)
        if not lock:
            raise RunnerError(f'another process holds the lock of "{job.name}"')
        run = runtime.ledger.runs.start(run, runtime.clock.now())
        attempt = Attempt(runtime, run, job, echo, rehearsal)
        attempt.scratch.create()
    try:
        see_through(runtime, attempt)
    finally:
        lock.release()
    return run.id


def _run_abroad(runtime: Runtime, job: Job, slot: int, echo: Echo, rehearsal: bool) -> int:
    def show(stream: str, text: str) -> None:
        if stream in echo:
            echo[stream](text.encode())

    ledger = runtime.ledger
    hear(runtime)
    with ledger.transaction():
        run = _enter(runtime, job, slot)
        hand_over(runtime, run, job, rehearsal)
    await_run(runtime, run.id, lambda news: show("stderr", f"run {run.id}: {news}\n"))
    for log in ledger.runs.logs(run.id, 1).items():
        show(*log)
    return run.id


def _enter(runtime: Runtime, job: Job, slot: int) -> Run:
    ledger = runtime.ledger
    if not (row := ledger.jobs.named(job.name)):
        raise RunnerError(f'"{job.name}" has just been removed')
    if live := ledger.runs.live(row.id):
        raise RunnerError(
            f'"{job.name}" is already {live[0].status} (run {live[0].id}); '
            "wait for it, or use `runner cancel`"
        )
    run_id = ledger.runs.enter_unscheduled(row.id, "manual", slot, runtime.clock.now())
    return ledger.runs.get(run_id)


def cancel(runtime: Runtime, job_id: int, force: bool) -> list[Run]:
    """Cancels the job's live runs, and waits for them to end."""
    ledger = runtime.ledger
    with ledger.transaction():
        live = ledger.runs.live(job_id)
        ledger.cancel_queued(job_id, "cancelled", runtime.clock.now())
        for run in ledger.runs.live(job_id):
            if not run.is_abroad:
                Scratch(runtime.home, run.id).cancel.touch()
    if any(run.is_abroad for run in live):
        (write_off if force else await_stop)(runtime, job_id)
    recover(runtime)
    deadline = time.monotonic() + GRACE_SECONDS + 5
    while any(ledger.runs.get(run.id).status in LIVE for run in live):
        if time.monotonic() > deadline:
            raise RunnerError("the run was asked to stop, but has not ended yet")
        time.sleep(0.05)
    return live
