"""Where renames meet the engine. The rest is imported only when the registry is read."""

from typing import TYPE_CHECKING

from runner.engine.hooks import EngineHooks
from runner.engine.runtime import Runtime
from runner.features.renames.plugin import CLAIMS, FORMER_NAMES
from runner.ledger.database import Transaction

if TYPE_CHECKING:
    from runner.registry.validate import Registry


class Renames(EngineHooks):
    def registry_read(self, runtime: Runtime, tx: Transaction, registry: "Registry") -> None:
        from runner.features.renames.renaming import resolve_claims

        resolve_claims(runtime, tx, registry)

    def job_renamed(self, runtime: Runtime, tx: Transaction, old: str, new: str) -> None:
        claims, former = tx.memory(CLAIMS), tx.memory(FORMER_NAMES)
        claims[new] = claims.pop(old, {})
        former[new] = [name for name in [*former.pop(old, []), old] if name != new]
        tx.remember(CLAIMS, claims)
        tx.remember(FORMER_NAMES, former)

    def prune(self, tx: Transaction, now: float) -> None:
        for key in (CLAIMS, FORMER_NAMES):
            tx.remember(key, {job: it for job, it in tx.memory(key).items() if tx.jobs.named(job)})
