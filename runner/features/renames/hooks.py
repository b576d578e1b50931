"""Renaming the job in the ledger, in the transaction that takes in the edited registry."""

from typing import TYPE_CHECKING

from runner.engine.hooks import EngineHooks
from runner.engine.renaming import rename_job
from runner.engine.runtime import Runtime
from runner.engine.sync import read_again_at
from runner.features.renames import store
from runner.features.renames.claims import CLAIMS, FORMER_NAMES, Claim, open_claims
from runner.ledger.database import Transaction
from runner.ledger.jobs import JobState

if TYPE_CHECKING:
    from runner.registry.validate import Registry


class Renames(EngineHooks):
    def registry_read(self, runtime: Runtime, tx: Transaction, registry: "Registry") -> None:
        answers = [
            (claim, not claim.obstacle and _settle(runtime, tx, claim))
            for claim in list(open_claims(tx, registry))
        ]
        claims = tx.memory(CLAIMS)
        for claim, is_settled in answers:
            claims.setdefault(claim.new, {})[claim.old] = is_settled
        tx.remember(CLAIMS, claims)

    def job_renamed(self, runtime: Runtime, tx: Transaction, old: str, new: str) -> None:
        claims, former = tx.memory(CLAIMS), tx.memory(FORMER_NAMES)
        claims[new] = claims.pop(old, {})
        former[new] = [name for name in [*former.pop(old, []), old] if name != new]
        tx.remember(CLAIMS, claims)
        tx.remember(FORMER_NAMES, former)

    def prune(self, tx: Transaction, now: float) -> None:
        for key in (CLAIMS, FORMER_NAMES):
            tx.remember(key, {job: it for job, it in tx.memory(key).items() if tx.jobs.named(job)})


def _settle(runtime: Runtime, tx: Transaction, claim: Claim) -> bool:
    """Returns False if it has to wait."""
    if not (old := tx.jobs.named(claim.old)):
        return True
    new, has_waited = tx.jobs.named(claim.new), claim.old in tx.memory(CLAIMS).get(claim.new, {})
    # If both were jobs until this edit, the one that had the new name has been replaced.
    if new and new.state != JobState.REMOVED and (old.state == JobState.REMOVED or has_waited):
        if tx.runs.live(new.id):  # Its worker knows it by its id.
            read_again_at(tx, runtime.clock.now())
            return False
        store.absorb(tx, old, new)
    rename_job(runtime, tx, claim.old, claim.new)
    return True
