"""Jobs' slots in a row of equal steps: what became of the past ones, and those to come."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import takewhile
from typing import Any

from runner.base.times import iso
from runner.ledger.database import Ledger
from runner.ledger.history import outcomes_by_slot
from runner.ledger.jobs import JobRow
from runner.registry.entry import Entry
from runner.views.jobs import next_slots, slots_ahead


def timeline(
    ledger: Ledger, entries: dict[str, Entry | None], now: float, step: int, past: int, ahead: int
) -> dict[str, Any]:
    """The steps are in line with the home's clock, and the last of the `past` ones holds now."""
    zone = ledger.settings().zone
    offset = int((datetime.fromtimestamp(now, zone).utcoffset() or timedelta()).total_seconds())
    start = ((int(now) + offset) // step - past + 1) * step - offset
    edges = range(start, start + (past + ahead) * step, step)
    rows = {}
    for name, entry in entries.items():
        slots = takewhile(edges.stop.__gt__, _coming(entry, ledger, now))
        coming = Counter((slot - start) // step for slot in slots)
        cells: list[Any] = [{"outcomes": {}, "coming": coming[n]} for n in range(len(edges))]
        row = ledger.jobs.named(name)
        for place, status, run_id, number in _outcomes(ledger, row, edges) if row else ():
            outcome = cells[place]["outcomes"].setdefault(status, {"slots": 0, "run": 0})
            outcome.update(slots=outcome["slots"] + number, run=max(outcome["run"], run_id))
        rows[name] = cells
    return {"steps": [iso(each, zone) for each in edges], "jobs": rows}


def _coming(entry: Entry | None, ledger: Ledger, now: float) -> Iterator[int]:
    if entry and entry.job and entry.paused_until:
        return slots_ahead(entry.job, ledger, now, entry.paused_until)
    return next_slots(entry.job, ledger, now) if entry and entry.job else iter(())


def _outcomes(ledger: Ledger, row: JobRow, edges: range) -> Iterator[tuple[int, str, int, int]]:
    """A step's place, a status, an entry's id, and a number of slots."""
    for run_id, status, first, last, runs in outcomes_by_slot(
        ledger, row.id, edges.start, edges.step
    ):
        slots = {first, last}
        if first < last and (job := row.job()).schedule:
            between = job.schedule.slots_from(max(first, edges.start), job.zone)
            slots.update(takewhile(min(last, edges.stop).__gt__, between))
        for slot in slots:
            if edges.start <= slot < edges.stop:
                yield (slot - edges.start) // edges.step, status, run_id, runs
