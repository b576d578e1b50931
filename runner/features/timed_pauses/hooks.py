"""Resuming a job from the end of its pause, so that a late tick loses it no slot."""

from collections.abc import Container
from typing import TYPE_CHECKING

from msgspec.structs import replace

from runner.engine.hooks import EngineHooks
from runner.engine.runtime import Runtime
from runner.engine.sync import Change, update_job
from runner.ledger.database import Transaction
from runner.ledger.jobs import JobState

if TYPE_CHECKING:
    from runner.registry.validate import Registry

_ENDS = "ends of pauses"  # By the job's id, which outlasts a rename.


class Resuming(EngineHooks):
    def registry_read(self, runtime: Runtime, tx: Transaction, registry: "Registry") -> None:
        if tx.memory(_ENDS):
            _resume(runtime, tx, {each.name for each in registry.entries if not each.is_paused})

    def registry_adopted(self, runtime: Runtime, tx: Transaction, registry: "Registry") -> None:
        paused = (each for each in registry.entries if each.job and each.paused_until)
        rows = ((tx.jobs.named(each.name or ""), each.paused_until) for each in paused)
        tx.remember(_ENDS, {str(row.id): end for row, end in rows if row})

    def registry_broken(self, runtime: Runtime, tx: Transaction, cause: str) -> None:
        _resume(runtime, tx, None)


def _resume(runtime: Runtime, tx: Transaction, only: Container[str | None] | None) -> None:
    ends, now = tx.memory(_ENDS), runtime.clock.now()
    for row in tx.jobs.all() if ends else ():
        if ends.get(str(row.id), now + 1) <= now and (only is None or row.name in only):
            job, end = replace(row.job(), enabled=True), ends.pop(str(row.id))
            update_job(tx, row, Change(JobState.ACTIVE, job, row.lane, end, True), now)
    tx.remember(_ENDS, ends)
