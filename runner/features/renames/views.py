"""What `validate` says about a rename that is not declared or cannot be made; and `show`."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from runner.base.home import Home
from runner.features.renames.claims import FORMER_NAMES, open_claims
from runner.features.renames.plugin import RENAMED_FROM
from runner.ledger.database import Ledger
from runner.ledger.jobs import JobRow
from runner.model.job import Job
from runner.model.problem import Problem
from runner.registry.validate import Registry
from runner.views.hooks import ViewHooks


class RenameViews(ViewHooks):
    def check_against_ledger(self, ledger: Ledger, registry: Registry) -> Iterator[Problem]:
        claims = list(open_claims(ledger, registry))
        messages = {
            claim.new: f"nothing is taken over while {claim.obstacle}"
            for claim in claims
            if claim.obstacle
        }
        for old, new in _likely_renames(ledger, registry, {claim.old for claim in claims}):
            messages[new] = (
                f'this job is the same as "{old}", which is gone. To keep its history and '
                f'checkpoint, add "renamed_from": "{old}"; if it is a new job, false'
            )
        for entry in (each for each in registry.entries if each.name in messages):
            message = messages[entry.name or ""]
            yield Problem(RENAMED_FROM.name, message, "warning", entry.place, entry.name)

    def facts(self, home: Home, ledger: Ledger, row: JobRow, job: Job) -> dict[str, Any]:
        names = ledger.memory(FORMER_NAMES).get(job.name)
        return {"formerly": {"names": names, "in_words": ", ".join(names)}} if names else {}


def _likely_renames(
    ledger: Ledger, registry: Registry, claimed: set[str]
) -> Iterator[tuple[str, str]]:
    rows = {row.name: row for row in ledger.jobs.all()}
    present = claimed | {entry.name for entry in registry.entries}
    gone: dict[bytes, list[JobRow]] = {}
    for row in rows.values():
        # A job that has lost its name to another one has the old name in its copy.
        if row.name not in present and row.last_result and row.spec and row.job().name == row.name:
            gone.setdefault(_body(row.job()), []).append(row)
    for entry in registry.entries if gone else ():
        if entry.job and entry.written.get(RENAMED_FROM.name) is not False:
            alike = gone.get(_body(entry.job), [])
            own = rows.get(entry.job.name)
            if old := next((each for each in alike if _has_replaced(own, each)), None):
                alike.remove(old)
                yield old.name, entry.job.name


def _has_replaced(new: JobRow | None, old: JobRow) -> bool:
    """Whether one edit has made the one and removed the other, or will at the next tick."""
    if not new:
        return old.removed_at is None
    return new.id > old.id and old.removed_at is not None and new.active_since == old.removed_at


def _body(job: Job) -> bytes:
    """Without the labels, which are often reworded along with the name."""
    fields = {key: value for key, value in job.fields.items() if key != RENAMED_FROM.key}
    bare = replace(job, name="", description="", tags=(), meta=None, enabled=True, fields=fields)
    return msgspec.json.encode(bare, order="sorted")
