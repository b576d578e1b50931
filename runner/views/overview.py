"""One page of the jobs, with those that need a person first."""

from typing import Any, NamedTuple

from runner.engine.history import entry_of
from runner.ledger.database import Ledger
from runner.ledger.history import last_failure
from runner.ledger.jobs import JobState
from runner.registry.entry import Entry
from runner.registry.validate import Registry
from runner.views.health import Health
from runner.views.jobs import Summaries, recent_runs

RECENT_RUNS = 20
GROUPS = ("unwell", "busy", "well", "paused")  # In the order of the list.


class Selection(NamedTuple):
    search: str  # A part of a name or of a tag.
    group: str | None
    offset: int
    limit: int


def page_of_jobs(
    ledger: Ledger, health: Health, registry: Registry | None, wanted: Selection, now: float
) -> dict[str, Any]:
    """Only the jobs on the page are looked at closely."""
    search, unwell = wanted.search.strip().casefold(), {each.job for each in health.ailments}
    busy = {row.name for row in health.rows.values() if row.id in health.live}
    groups: dict[str, list[Entry]] = {group: [] for group in GROUPS}
    for entry in registry.entries if registry else _last_good_copy(health):
        if search and search not in _searched_text(entry):
            continue
        if (entry.name or entry.place) in unwell:
            groups["unwell"].append(entry)
        elif entry.name in busy:
            groups["busy"].append(entry)
        else:
            groups["well" if entry.job and entry.job.enabled else "paused"].append(entry)
    matching = [each for name in GROUPS if wanted.group in (None, name) for each in groups[name]]

    summaries = Summaries(ledger, health.rows, now)

    def in_detail(entry: Entry) -> dict[str, Any]:
        row = health.rows.get(entry.name or "")
        failure = row and last_failure(ledger, row.id)
        return summaries.of(entry) | {
            "health": health.of(entry),
            "recent": recent_runs(ledger, entry, RECENT_RUNS),
            "last_failure": entry_of(ledger, failure) if failure else None,
        }

    return {
        "page": list(map(in_detail, matching[wanted.offset :][: wanted.limit])),
        "matching": len(matching),
        "groups": {name: len(entries) for name, entries in groups.items()},
    }


def _searched_text(entry: Entry) -> str:
    return "\n".join((entry.name or "", *(entry.job.tags if entry.job else ()))).casefold()


def _last_good_copy(health: Health) -> list[Entry]:
    kept = (row for row in health.rows.values() if row.state in (JobState.ACTIVE, JobState.PAUSED))
    return [Entry("", None, row.name, row.job(), []) for row in kept if row.spec]
