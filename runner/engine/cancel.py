"""Cancelling a job's runs: by hand, or because the job was paused or removed."""

from contextlib import suppress

from runner.base.errors import RunnerError
from runner.engine.hooks import features, take_charge
from runner.engine.observers import report_end_later, report_ends
from runner.engine.recovery import recover
from runner.engine.runtime import Runtime
from runner.engine.watchdog import end_stuck_workers
from runner.ledger.database import Transaction
from runner.model.lifecycle import LIVE, Status
from runner.model.run import Reason, Run
from runner.model.slots import Verdict
from runner.process.scratch import Scratch


def cancel(runtime: Runtime, job_id: int, force: bool, only: int | None = None) -> list[Run]:
    """Cancels the job's live runs, or `only` the one with that id, and waits for them to end."""
    ledger = runtime.ledger
    take_charge(runtime)
    with ledger.transaction() as tx:
        live = [run for run in tx.runs.live(job_id) if only in (None, run.id)]
        cancel_queued(tx, live, Reason.CANCELLED, runtime.clock.now())
        running = [run for run in live if run.status is Status.RUNNING and not run.is_delegated]
        for run in running:
            with suppress(FileNotFoundError):  # Its folder is gone, and so is its worker.
                Scratch(runtime.home, run.id).cancel.touch()
    for feature in features():
        feature.await_cancellation(runtime, live, force=force)
    end_stuck_workers(runtime, running)
    recover(runtime)
    report_ends(runtime)
    if any(ledger.runs.get(run.id).status in LIVE for run in live):
        raise RunnerError("the run was asked to stop, but has not ended yet")
    runtime.wait_for_background()
    return live


def cancel_queued(tx: Transaction, live: list[Run], code: Reason, now: float) -> None:
    """A delegated run ends only when its queue has confirmed that it did not start."""
    for run in live:
        for feature in features():
            feature.cancel_requested(tx, run, code)
        if run.status is Status.QUEUED and not run.is_delegated:
            cancel_run(tx, run, code, now)


def cancel_run(tx: Transaction, run: Run, code: Reason, now: float) -> None:
    reason = "cancelled by hand" if code is Reason.CANCELLED else f"the job was {code}"
    tx.runs.drop(run, Verdict(Status.CANCELLED, code, reason), now)
    report_end_later(tx, run)
    if code is Reason.PAUSED and not run.attempt:
        tx.runs.forget_event(run)
