"""Renaming a job in the ledger, in the transaction that takes in the edited registry."""

from runner.base.times import Period
from runner.engine.renaming import rename_job
from runner.engine.runtime import Runtime
from runner.features.renames import store
from runner.features.renames.claims import Claim, open_claims
from runner.features.renames.plugin import CLAIMS
from runner.ledger.database import Transaction
from runner.ledger.jobs import JobState
from runner.registry.validate import Registry


def resolve_claims(runtime: Runtime, tx: Transaction, registry: Registry) -> None:
    answers = [
        (claim, not claim.obstacle and _resolve(runtime, tx, claim))
        for claim in list(open_claims(tx, registry))
    ]
    claims = tx.memory(CLAIMS)
    for claim, is_resolved in answers:
        claims.setdefault(claim.new, {})[claim.old] = is_resolved
    tx.remember(CLAIMS, claims)


def _resolve(runtime: Runtime, tx: Transaction, claim: Claim) -> bool:
    """Returns False if it has to wait."""
    if not (old := tx.jobs.named(claim.old)):
        return True
    new, has_waited = tx.jobs.named(claim.new), claim.old in tx.memory(CLAIMS).get(claim.new, {})
    # If both were jobs until this edit, the one that had the new name has been replaced.
    if new and new.state != JobState.REMOVED and (old.state == JobState.REMOVED or has_waited):
        if tx.runs.live(new.id):  # Its worker knows it by its id.
            # The next tick reads the registry again, even if it has not changed.
            tx.jobs.set_valid(Period(until=runtime.clock.now()))
            return False
        store.absorb(tx, old, new)
    rename_job(runtime, tx, claim.old, claim.new)
    return True
