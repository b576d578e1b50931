"""Where remote runs meet the engine. The rest of the folder is imported only when it has work."""

from collections.abc import Callable

from runner.engine.hooks import EngineHooks
from runner.engine.queue import limit_names
from runner.engine.runtime import Runtime
from runner.features.remote import store
from runner.features.remote.plugin import NONE_HERE
from runner.features.remote.ready import ready_to_leave
from runner.features.remote.reasons import RemoteReason
from runner.ledger.database import Transaction
from runner.ledger.jobs import JobRow
from runner.model.job import Job
from runner.model.lifecycle import Status
from runner.model.run import Run
from runner.model.slots import Verdict
from runner.process.steps import Echo

_UNHEARD = Verdict(
    Status.QUEUED, RemoteReason.UNHEARD, "waiting to hear whether the run before it has ended"
)


class Remote(EngineHooks):
    def job_changed(self, tx: Transaction, row: JobRow) -> None:
        if NONE_HERE.name in limit_names(row.lane):
            for run in tx.runs.live(row.id):
                store.ask_to_stop(tx, run.id, store.EDITED)

    def edit_saved(self, runtime: Runtime) -> None:
        if store.has_handoffs_to_take_back(runtime.ledger):
            from runner.features.remote.manual import take_back

            take_back(runtime)

    def overlap_verdict(self, tx: Transaction, earlier: Run, now: float) -> Verdict | None:
        """The earlier run may have ended, so overlap is checked after the next exchange."""
        return _UNHEARD if earlier.is_delegated else None

    def next_wake(self, runtime: Runtime) -> float | None:
        return 0 if store.has_handoffs(runtime.ledger) else None

    def needs_own_worker(self, runtime: Runtime) -> bool:
        return store.has_handoffs(runtime.ledger) or bool(ready_to_leave(runtime, limit=1))

    def worker_drained(self, runtime: Runtime, follow_up: Callable[[], None]) -> None:
        if self.needs_own_worker(runtime):
            from runner.features.remote.exchange import exchange

            exchange(runtime, follow_up)
            follow_up()  # A job may have lost its queue meanwhile, and then runs here.

    def run_by_hand(
        self, runtime: Runtime, job: Job, enter: Callable[[Transaction], Run], echo: Echo
    ) -> Run | None:
        if not job.queue:
            return None
        from runner.features.remote.manual import run_remotely

        return run_remotely(runtime, job, enter, echo)

    def cancel_requested(self, tx: Transaction, run: Run, code: str) -> None:
        store.ask_to_stop(tx, run.id, code)

    def withdrawal_requested(self, tx: Transaction, run: Run, code: str) -> None:
        store.ask_to_withdraw(tx, run.id, code)

    def ledger_inherited(self, tx: Transaction) -> None:
        for handoff in store.handoffs(tx):
            store.remove_handoff(tx, handoff.run_id)
        tx.remember(store.GIVEN_UP, {})

    def await_cancellation(self, runtime: Runtime, runs: list[Run], *, force: bool) -> None:
        if delegated := {run.id for run in runs if run.is_delegated}:
            from runner.features.remote.manual import await_stop, write_off

            (write_off if force else await_stop)(runtime, delegated)
