"""`run`, `cancel` and edits, for a job that has a queue."""

import time
from collections.abc import Callable
from contextlib import suppress

from runner.base.errors import RunnerError, complain
from runner.engine.history import entry_of
from runner.engine.observers import report_end_later
from runner.engine.runtime import Runtime
from runner.features.remote import store
from runner.features.remote.exchange import Unreachable, poll_queues
from runner.features.remote.handover import hand_over
from runner.features.remote.progress import give_up
from runner.ledger.database import Transaction
from runner.model.job import Job
from runner.model.lifecycle import LIVE, Status
from runner.model.run import Outcome, Reason, Run
from runner.process.groups import GRACE_SECONDS
from runner.process.steps import Echo

_STOP_SECONDS = GRACE_SECONDS + 10


def run_remotely(
    runtime: Runtime, job: Job, enter: Callable[[Transaction], Run], echo: Echo
) -> Run:
    def show(stream: str, text: str) -> None:
        if stream in echo:
            echo[stream](text.encode())

    poll_queues(runtime)
    with runtime.ledger.transaction() as tx:
        run = enter(tx)
        hand_over(runtime, tx, run, job)
    _await_end(runtime, run.id, lambda news: show("stderr", f"run {run.id}: {news}\n"))
    for log in runtime.ledger.runs.logs(run.id, 1).items():
        show(*log)
    return run


def _await_end(runtime: Runtime, run_id: int, tell: Callable[[str], object]) -> None:
    """A signal cancels the run."""
    ledger, told, began = runtime.ledger, None, time.monotonic()
    while ledger.runs.get(run_id).status in LIVE:
        if runtime.stop_signal:
            with ledger.transaction() as tx:
                store.ask_to_stop(tx, run_id, Reason.CANCELLED)
            await_stop(runtime, {run_id})
            return
        with suppress(Unreachable):  # Ticks record that, and it may pass.
            poll_queues(runtime)
        entry = entry_of(ledger, run_id) or {}
        news = entry["reason"] or f"running on {entry['host']}"
        if entry["status"] in LIVE and entry["reason_code"] != Reason.HANDED_OVER and news != told:
            tell(told := news)
        time.sleep(min(0.05 + (time.monotonic() - began) / 10, 2))


def take_back(runtime: Runtime) -> None:
    """After an edit. By the next tick a worker might have started the job as it was."""
    try:
        poll_queues(runtime)
    except Unreachable as error:
        complain(f"a run that waits in a queue may still start as it was, since {error}")


def await_stop(runtime: Runtime, run_ids: set[int]) -> None:
    deadline = time.monotonic() + _STOP_SECONDS
    cause = "its worker has not answered"
    while any(run.id in run_ids for run in runtime.ledger.runs.delegated()):
        if time.monotonic() > deadline:
            raise RunnerError(
                f"the run will stop when its worker hears of it, but {cause}; "
                "if it is gone for good, use `runner cancel --force`"
            )
        try:
            poll_queues(runtime)
        except Unreachable as error:
            cause, deadline = str(error), 0
        time.sleep(0.1)


def write_off(runtime: Runtime, run_ids: set[int]) -> None:
    """Ends delegated runs without their queue's word, after one last try to reach it."""
    with suppress(Unreachable):
        poll_queues(runtime)
    reason = "written off by hand, without word from its worker"
    with runtime.ledger.transaction() as tx:
        for handoff in store.handoffs(tx):
            if (run := tx.runs.get(handoff.run_id)).id in run_ids:
                give_up(runtime, tx, handoff, Outcome(Status.CANCELLED, Reason.CANCELLED, reason))
                if run.status is Status.RUNNING or run.attempt > 1:  # Observers saw it start.
                    report_end_later(tx, run)
