"""A span of time of which this ledger has no record. Nothing from it may be repeated."""

from collections import deque
from itertools import takewhile

from runner.base.times import start_of_minute
from runner.engine.hooks import features
from runner.engine.triggers import DOUBTED_EVENTS
from runner.features.backup.reasons import GapReason
from runner.features.backup.store import withhold_pending_messages
from runner.ledger.database import Transaction
from runner.ledger.jobs import UNSEEN, JobRow, JobState
from runner.model.lifecycle import Status
from runner.model.run import Run, Trigger
from runner.model.slots import SlotRange, Verdict

_IN_WORDS = {
    GapReason.RESTORED: "this home was restored from a backup that was taken before that",
    GapReason.REPAIRED: "the ledger was damaged or lost, and has been repaired since",
    GapReason.COPIED: "this home is a copy, and the original had charge of it",
}


def inherit(tx: Transaction, reason: GapReason, now: float) -> None:
    """Another ledger went on from this state, and has probably done what is still open here."""
    for run in tx.runs.all_live():
        write_off(tx, run, reason, now)
    withhold_pending_messages(tx, f"withheld, as it may have been sent already ({reason} home)")
    for feature in features():
        feature.ledger_inherited(tx)


def write_off(tx: Transaction, run: Run, reason: GapReason, now: float) -> None:
    for feature in features():
        feature.attempt_ended(tx, run)
    tx.runs.write_off(run, _verdict(reason), now)


def enter_unknown_slots(tx: Transaction, reason: GapReason, until: float, now: float) -> int:
    """Moves each job past its slots that were due by `until`, and returns their number."""
    rows = (row for row in tx.jobs.all() if row.state in (JobState.ACTIVE, JobState.INVALID))
    return sum(_skip_to(tx, row, _verdict(reason), until, now) for row in rows if row.spec)


def _skip_to(tx: Transaction, row: JobRow, verdict: Verdict, until: float, now: float) -> int:
    job, first = row.job(), row.next_slot
    last = int(until) - job.start_offset
    if row.due_at == UNSEEN:
        first = start_of_minute(min(row.starts_at or last, last))
    if first is None or first > last or not job.schedule:
        return 0
    slots = takewhile(last.__ge__, job.schedule.slots_from(first, job.zone))
    tx.jobs.advance(
        row.id, next(job.schedule.slots_from(last + 1, job.zone), None), job.start_offset
    )
    if (first := next(slots, None)) is None:
        return 0
    count, last = next(iter(deque(enumerate(slots, 2), maxlen=1)), (1, first))
    if not tx.runs.enter(row.id, Trigger.SCHEDULE, SlotRange(first, last, count, verdict), now):
        return 0
    tx.jobs.count_as_started(row.id, count)
    return count


def doubt_events(tx: Transaction, reason: GapReason) -> None:
    """What triggers offer at the next tick may have run in the gap, under keys that we lack."""
    tx.remember(DOUBTED_EVENTS, {"reason": reason})


def write_off_doubted_events(
    tx: Transaction, run_ids: list[int], now: float, *, is_last: bool
) -> None:
    if not (doubt := tx.memory(DOUBTED_EVENTS)):
        return
    for run in map(tx.runs.get, run_ids):
        write_off(tx, run, GapReason(doubt["reason"]), now)
    if is_last:
        tx.remember(DOUBTED_EVENTS, {})


def _verdict(reason: GapReason) -> Verdict:
    return Verdict(Status.UNKNOWN, reason, _IN_WORDS[reason])
