"""Running the slots one by one, between the job's own."""

import time
from collections.abc import Iterator
from typing import Any

from runner.base.times import MINUTE
from runner.engine.history import entry_of
from runner.engine.manual import Busy, run_now
from runner.engine.runtime import Runtime
from runner.features.backfill.plan import NEEDS_NO_RUN, Slot, states_of
from runner.model.job import Job
from runner.model.lifecycle import Status
from runner.model.run import Reason

_GOES_ON = (Status.OK, Status.SKIPPED, Status.FAILED, Status.TIMEOUT)
_LONG_WAITS = (Reason.HELD, Reason.RETRY)
_SPENT = ("budget", "quota", "cooldown", "bad_key")  # The later slots would fail in the same way.


def run_each(
    runtime: Runtime, job: Job, slots: list[Slot], deliver: bool
) -> Iterator[dict[str, Any]]:
    """Yields each run's entry, as in `history --json`."""
    for slot in slots:
        run_id = _run_when_free(runtime, job, slot.at, deliver)
        if entry := entry_of(runtime.ledger, run_id) if run_id else None:
            yield entry
        is_stuck = entry and (entry["status"] not in _GOES_ON or entry["reason_code"] in _SPENT)
        if is_stuck or runtime.stop_signal:
            return


def _run_when_free(runtime: Runtime, job: Job, slot: int, deliver: bool) -> int | None:
    """None if there is nothing to do any more."""
    ledger, deadline = runtime.ledger, time.monotonic() + job.timeout + 2 * MINUTE
    while not runtime.stop_signal:
        row = ledger.jobs.named(job.name)
        if row and states_of(ledger, row, [slot]).get(slot) in NEEDS_NO_RUN:
            return None
        try:
            return run_now(runtime, job, slot, {}, "backfill", is_past=True, is_muted=not deliver)
        except Busy:
            live = ledger.runs.live(row.id) if row else []
            may_last = any(run.is_past or run.reason_code in _LONG_WAITS for run in live)
            if may_last or time.monotonic() > deadline:
                raise
            time.sleep(0.2)
    return None
