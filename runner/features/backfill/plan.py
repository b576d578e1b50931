"""Which slots of a span of days are to be made up for."""

from bisect import bisect_left, bisect_right
from datetime import date
from itertools import islice, takewhile
from typing import NamedTuple

from runner.base.errors import RunnerError
from runner.base.times import MINUTE, span_of_days, start_of_minute
from runner.features.backfill import store
from runner.ledger.database import Ledger
from runner.ledger.jobs import UNSEEN, JobRow, JobState
from runner.model.job import Job
from runner.model.lifecycle import LIVE, Status
from runner.model.slots import RUN, decide, slots_of_days

MAX_SLOTS = 10_000
NO_ENTRY, PRUNED, UPCOMING = "no entry", "pruned", "upcoming"
NEEDS_NO_RUN = (Status.OK, UPCOMING, *LIVE)


class Slot(NamedTuple):
    at: int
    state: str  # `ok` if any run for it has succeeded; else a status, or one of the words above.

    def is_owed(self, *, even_if_pruned: bool) -> bool:
        return self.state not in NEEDS_NO_RUN and (even_if_pruned or self.state != PRUNED)


def plan(ledger: Ledger, job: Job, first: date, last: date, now: float) -> list[Slot]:
    """Each slot of those days that has come, oldest first."""
    slots = slots_of_days(job, first, last) if job.schedule else _upstream(ledger, job, first, last)
    past = list(islice(takewhile(lambda slot: slot <= now, slots), MAX_SLOTS + 1))
    if len(past) > MAX_SLOTS:
        raise RunnerError(f"those days have over {MAX_SLOTS:,} slots; take fewer at a time")
    row = ledger.jobs.named(job.name)
    states = states_of(ledger, row, past) if row and past else {}
    upcoming = _left_to_ticks(job, row, now)

    def without_entry(slot: int) -> str:
        if slot in upcoming:
            return UPCOMING
        return PRUNED if row and _has_had_an_entry(ledger, job, row, slot, now) else NO_ENTRY

    return [Slot(slot, states.get(slot) or without_entry(slot)) for slot in past]


def states_of(ledger: Ledger, row: JobRow, slots: list[int]) -> dict[int, str]:
    states: dict[int, str] = {}
    for first, last, state, _ in store.entries_between(ledger, row.id, slots[0], slots[-1]):
        for slot in slots[bisect_left(slots, first) : bisect_right(slots, last)]:
            if states.get(slot) not in NEEDS_NO_RUN:
                states[slot] = state
    return states


def _has_had_an_entry(ledger: Ledger, job: Job, row: JobRow, slot: int, now: float) -> bool:
    """Every slot of an active job gets one from a tick, so only retention can have taken it."""
    is_old = slot < now - ledger.settings().retention.max_age
    was_passed = slot < min(row.next_slot or now, ledger.get("latest_tick", 0))
    was_active = ledger.jobs.state_before(row.id, slot + MINUTE) == JobState.ACTIVE
    is_same_schedule = job.schedule and not ledger.jobs.was_rescheduled_since(row.id, slot + MINUTE)
    return was_passed and was_active and bool(is_old or is_same_schedule)


def _upstream(ledger: Ledger, job: Job, first: date, last: date) -> list[int]:
    """A job without a schedule was due whenever a job that it comes after had output."""
    if not job.after:
        raise RunnerError(f'"{job.name}" has no schedule; `runner run --slot` runs it for any time')
    start, end = span_of_days(first, last, job.zone)
    rows = filter(None, map(ledger.jobs.named, job.after))
    entries = (e for row in rows for e in store.entries_between(ledger, row.id, start, end - 1))
    return sorted({each["slot"] for each in entries if each["had_output"]})


def _left_to_ticks(job: Job, row: JobRow | None, now: float) -> set[int]:
    """The slots that have come, and that the next tick will still run."""
    if not (job.schedule and job.enabled):
        return set()
    first = row.next_slot if row else None
    if not row or row.due_at == UNSEEN:
        start = start_of_minute(min((row and row.starts_at) or now, now))
        first = next(job.schedule.slots_from(start, job.zone), None)
    ranges = [] if first is None else decide(job, first, now + job.start_offset)[0]
    return {each.first for each in ranges if each.verdict is RUN}
