"""When a message may leave."""

from itertools import count
from typing import TYPE_CHECKING

from runner.base.times import MINUTE, is_within, start_of_minute
from runner.engine.hooks import EngineHooks
from runner.engine.runtime import Runtime
from runner.features.held_messages import store
from runner.features.held_messages.plugin import HOLD_MESSAGES
from runner.ledger.database import Transaction
from runner.model.job import Job

if TYPE_CHECKING:
    from runner.registry.validate import Registry


class HeldMessages(EngineHooks):
    def release_time(self, job: Job, now: float) -> float | None:
        if not (span := HOLD_MESSAGES.of(job)):
            return None
        # Minute by minute, since a change of the clocks may skip or repeat the span's end.
        minutes = count(start_of_minute(now), MINUTE)
        return next(minute for minute in minutes if not is_within(span, minute, job.zone))

    def job_renamed(self, runtime: Runtime, tx: Transaction, old: str, new: str) -> None:
        store.rename(tx, old, new)

    def registry_adopted(self, runtime: Runtime, tx: Transaction, registry: "Registry") -> None:
        """A span that was edited or removed applies to the messages that wait already."""
        self._set_release_times(tx, runtime.clock.now())

    def clock_corrected(self, tx: Transaction, now: float) -> None:
        self._set_release_times(tx, now)

    def _set_release_times(self, tx: Transaction, now: float) -> None:
        for row in filter(None, map(tx.jobs.named, store.jobs_with_held_messages(tx, now))):
            store.release(tx, row.name, self.release_time(row.job(), now) or now)
