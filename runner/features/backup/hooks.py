"""Noticing that a home is a copy, and keeping events from running again after a gap."""

from runner.engine.hooks import EngineHooks
from runner.engine.runtime import Runtime
from runner.features.backup import copies, gap
from runner.ledger.database import Transaction


class Backup(EngineHooks):
    def home_opened(self, runtime: Runtime) -> None:
        copies.notice_copy(runtime)

    def events_entered(
        self, runtime: Runtime, tx: Transaction, run_ids: list[int], *, all_asked: bool
    ) -> None:
        gap.write_off_doubted_events(tx, run_ids, runtime.clock.now(), is_last=all_asked)
