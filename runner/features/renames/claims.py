"""Which jobs ask for the past of another name, and have not had their answer yet.

The field may stay in the file for ever, and the old name may be used again, so each claim is
resolved once.
"""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from runner.features.renames.plugin import CLAIMS, FORMER_NAMES, RENAMED_FROM
from runner.ledger.database import Ledger, Transaction

if TYPE_CHECKING:
    from runner.registry.validate import Registry


class Claim(NamedTuple):
    old: str
    new: str
    obstacle: str | None


def open_claims(ledger: Ledger | Transaction, registry: "Registry") -> Iterator[Claim]:
    jobs = [entry.as_read for entry in registry.entries if entry.name and entry.as_read]
    known, had = ledger.memory(CLAIMS), ledger.memory(FORMER_NAMES)
    pairs = [
        (old, job.name)
        for job in jobs
        if (old := RENAMED_FROM.of(job))
        and not (
            old == job.name or known.get(job.name, {}).get(old) or old in had.get(job.name, ())
        )
    ]
    in_use, claimants = {job.name for job in jobs}, Counter(old for old, _ in pairs)
    for old, new in pairs:
        obstacle = None
        if old in in_use:
            obstacle = f'"{old}" is still a job'
        elif claimants[old] > 1:
            obstacle = f'several jobs claim "{old}"'
        yield Claim(old, new, obstacle if ledger.jobs.named(old) else None)
