"""`run` and `cancel`, for a job that has a queue."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from runner.errors import RunnerError
from runner.ledger.history import entry_of
from runner.ledger.runs import LIVE, Outcome
from runner.locks import try_lock
from runner.remote.exchange import Unreachable, hear
from runner.remote.progress import give_up
from runner.running.groups import GRACE_SECONDS
from runner.runtime import Runtime

_STOP_SECONDS = GRACE_SECONDS + 10


def ask_queues(runtime: Runtime) -> None:
    """Unless another process is doing so. Raises Unreachable."""
    with _turn_to_ask(runtime) as is_ours:
        if is_ours:
            hear(runtime)


@contextmanager
def _turn_to_ask(runtime: Runtime) -> Iterator[bool]:
    lock = try_lock(runtime.home, "exchange", wait=0)
    try:
        yield bool(lock)
    finally:
        if lock:
            lock.release()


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
            ask_queues(runtime)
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
            ask_queues(runtime)
        except Unreachable as error:
            cause, deadline = str(error), 0
        time.sleep(0.1)


def write_off(runtime: Runtime, job_id: int) -> None:
    """After one last try to reach the queue."""
    ledger = runtime.ledger
    with suppress(Unreachable):
        ask_queues(runtime)
    with ledger.transaction():
        for handoff in ledger.handoffs.all():
            if ledger.runs.get(handoff.run_id).job_id == job_id:
                reason = "written off by hand, without word from its worker"
                give_up(runtime, handoff, Outcome("cancelled", "cancelled", reason))
