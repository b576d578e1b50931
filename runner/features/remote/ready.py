"""The queued runs that are to be handed to a queue."""

from runner.engine.runtime import Runtime
from runner.features.remote.plugin import NONE_HERE
from runner.model.run import Run


def ready_to_leave(runtime: Runtime, limit: int = 2**62) -> list[Run]:
    """Oldest first. `limit` applies to each lane."""
    ledger, now = runtime.ledger, runtime.clock.now()
    lanes = [lane for lane, limits in ledger.jobs.lanes().items() if NONE_HERE.name in limits]
    ready = [run for lane in lanes for run in ledger.runs.ready(now, lane, limit)]
    return sorted(ready, key=lambda run: (run.slot, run.id))
