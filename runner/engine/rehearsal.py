"""`tick --now --no-deliver`: the due slots run, and nothing follows from them.

They run in this process, one by one, since a worker would also send what waits in the outbox.
"""

from contextlib import suppress

from runner.engine.attempt import Attempt
from runner.engine.claim import claim_due
from runner.engine.manual import Busy, run_here
from runner.engine.queue import can_run_here
from runner.engine.runtime import Runtime
from runner.ledger.database import SIMULATED, Transaction
from runner.model.lifecycle import Status
from runner.model.run import Run


def rehearse_due_slots(runtime: Runtime) -> list[int]:
    """Returns the ids of the new entries. One that cannot start now is left to a later tick."""
    runtime.stop_on_signals()
    with runtime.ledger.transaction() as tx:
        entries = claim_due(tx, runtime.clock.now(), after_simulation=False)
        tx.runs.make_record_only(entries)
        tx.put(SIMULATED, True)
    runtime.load_plugins()
    for run_id in entries:
        with suppress(Busy):
            _rehearse(runtime, run_id)
    return entries


def _rehearse(runtime: Runtime, run_id: int) -> None:
    def take(tx: Transaction) -> Run:
        run = tx.runs.get(run_id)
        is_next = run.status is Status.QUEUED and tx.runs.live(run.job_id)[0] == run
        if runtime.stop_signal or not (is_next and can_run_here(tx, run)):
            raise Busy
        return run

    run_here(runtime, take, lambda run: Attempt(runtime, run, runtime.ledger.jobs.of_run(run)))
