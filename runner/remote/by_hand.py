"""`run`, `cancel` and edits, for a job that has a queue."""

import time
from collections.abc import Callable
from contextlib import suppress

from runner.errors import RunnerError, complain
from runner.ledger.history import entry_of
from runner.ledger.runs import LIVE, Outcome
from runner.remote.exchange import Unreachable, hear
from runner.remote.progress import give_up
from runner.running.groups import GRACE_SECONDS
from runner.runtime import Runtime

_STOP_SECONDS = GRACE_SECONDS + 10


def take_back(runtime: Runtime) -> None:
    """After an edit. By the next tick a worker might have started the job as it was."""
    try:
        hear(runtime)
    except Unreachable as error:
        complain(f"a run that waits in a queue may still start as it was, since {error}")


def await_run(runtime: Runtime, run_id: int, tell: Callable[[str], object]) -> None:
    """Until it ends. A signal cancels it."""
    ledger, told, began = runtime.ledger, None, time.monotonic()
    while (run := ledger.runs.get(run_id)).status in LIVE:
        if runtime.stop_signal:
            with ledger.transaction():
                ledger.handoffs.ask_to_stop(run.job_id, "cancelled")
            await_stop(runtime, run.job_id)
            return
        with suppress(Unreachable):  # Ticks record that, and it may pass.
            hear(runtime)
        entry = entry_of(ledger, run_id) or {}
        news = entry["reason"] or f"running on {entry['host']}"
        if entry["status"] in LIVE and entry["reason_code"] != "handed_over" and news != told:
            tell(told := news)
        time.sleep(min(0.05 + (time.monotonic() - began) / 10, 2))


def await_stop(runtime: Runtime, job_id: int) -> None:
    deadline = time.monotonic() + _STOP_SECONDS
    cause = "its worker has not answered"
    while any(run.is_abroad for run in runtime.ledger.runs.live(job_id)):
        if time.monotonic() > deadline:
            raise RunnerError(
                f"the run will stop when its worker hears of it, but {cause}; "
                "if it is gone for good, use `runner cancel --force`"
            )
        try:
            hear(runtime)
        except Unreachable as error:
            cause, deadline = str(error), 0
        time.sleep(0.1)


def write_off(runtime: Runtime, job_id: int) -> None:
    """After one last try to reach the queue."""
    ledger = runtime.ledger
    with suppress(Unreachable):
        hear(runtime)
    with ledger.transaction():
        for handoff in ledger.handoffs.all():
            if ledger.runs.get(handoff.run_id).job_id == job_id:
                reason = "written off by hand, without word from its worker"
                give_up(runtime, handoff, Outcome("cancelled", "cancelled", reason))
