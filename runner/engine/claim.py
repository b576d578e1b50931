"""Giving every due slot its entry in the ledger."""

from collections.abc import Iterator
from itertools import groupby, takewhile

from runner.base.times import HOUR, MINUTE, format_duration, start_of_minute
from runner.engine.hooks import features
from runner.ledger.database import Transaction
from runner.ledger.jobs import UNSEEN, JobRow
from runner.model.job import Job
from runner.model.lifecycle import Status
from runner.model.run import Reason, Run, Trigger
from runner.model.slots import RUN, SlotRange, Verdict, decide
from runner.process.groups import boot_id

# As in Debian's cron, a smaller step back is waited out, and a larger one is a correction.
CLOCK_CORRECTION = 3 * HOUR

_USED_UP = Verdict(Status.SKIPPED, Reason.MAX_RUNS, "the job has reached max_runs")


def claim_due(tx: Transaction, now: float, *, after_simulation: bool) -> list[int]:
    """Returns the ids of the new entries."""
    _follow_clock(tx, now, MINUTE if after_simulation else CLOCK_CORRECTION)
    entered = [run for row in tx.jobs.due(now) for run in _claim_job(tx, row, now)]
    for row in tx.jobs.awaiting_boot(boot_id()):
        row.boot, slot = boot_id(), start_of_minute(now)
        tx.jobs.save(row)
        verdict = _overlap(tx, row.job(), tx.runs.live(row.id), now) or RUN
        entered.append(
            tx.runs.enter(row.id, Trigger.REBOOT, SlotRange(slot, slot, 1, verdict), now)
        )
    return [run_id for run_id in entered if run_id]


def _claim_job(tx: Transaction, row: JobRow, now: float) -> list[int | None]:
    job, next_slot = row.job(), row.next_slot
    if not job.schedule or (job.max_runs and row.runs_started >= job.max_runs):
        next_slot = None
    elif row.due_at == UNSEEN:
        start = start_of_minute(min(row.starts_at or now, now))
        next_slot = next(job.schedule.slots_from(start, job.zone), None)

    ranges: list[SlotRange] = []
    if next_slot is not None and next_slot + job.start_offset <= now:
        ranges, next_slot = decide(job, next_slot, now)
        ranges = [part for each in ranges for part in _not_entered(tx, job, row, each)]
        ranges = _apply_job_limits(tx, job, row, ranges, now)
    tx.jobs.advance(row.id, next_slot, job.start_offset)
    entered = [tx.runs.enter(row.id, Trigger.SCHEDULE, slots, now) for slots in ranges]
    if entered and entered[-1] and ranges[-1].verdict.status is Status.MISSED:
        tx.jobs.note_miss(row.id, entered[-1])
    return entered


def _not_entered(tx: Transaction, job: Job, row: JobRow, due: SlotRange) -> Iterator[SlotRange]:
    """After the clock was set back, some of the slots have their entries already."""
    spans = tx.runs.spans_entered(row.id, due.first, due.last)
    if not (spans and job.schedule):
        yield due
        return
    firsts, ranges = {first for first, _ in spans}, [(a, b) for a, b in spans if a < b]

    def is_entered(slot: int) -> bool:
        return slot in firsts or any(first <= slot <= last for first, last in ranges)

    slots = takewhile(due.last.__ge__, job.schedule.slots_from(due.first, job.zone))
    for has_entry, group in groupby(slots, is_entered):
        if not has_entry:
            free = list(group)
            yield SlotRange(free[0], free[-1], len(free), due.verdict)


def _apply_job_limits(
    tx: Transaction, job: Job, row: JobRow, ranges: list[SlotRange], now: float
) -> list[SlotRange]:
    """Applies `overlap` and `max_runs` to the slots that would otherwise run."""
    live = tx.runs.live(row.id)
    to_run = [each.first for each in ranges if each.verdict is RUN]
    refused: dict[int, Verdict] = {}
    if job.max_runs:
        promised = sum(run.trigger == Trigger.SCHEDULE and not run.attempt for run in live)
        left = max(0, job.max_runs - row.runs_started - promised)
        refused = dict.fromkeys(to_run[left:], _USED_UP)
    # A `catch_up: all` backlog, and what comes while it drains, waits its turn instead.
    in_backlog = len(to_run) > 1 or (
        job.catch_up == "all" and tx.runs.has_backlog(row.id, job.start_offset + MINUTE)
    )
    if to_run and not in_backlog and (verdict := _overlap(tx, job, live, now)):
        refused[to_run[0]] = verdict
    return [each._replace(verdict=refused.get(each.first, each.verdict)) for each in ranges]


def _overlap(tx: Transaction, job: Job, live: list[Run], now: float) -> Verdict | None:
    live = [run for run in live if not run.is_past]  # A slot waits for those instead.
    if not (skip := skip_for_overlap(job, live, now)):
        return None
    return next(filter(None, (each.overlap_verdict(tx, live[0], now) for each in features())), skip)


def skip_for_overlap(job: Job, live: list[Run], now: float) -> Verdict | None:
    """The verdict on a new slot if the job's `overlap` leaves no room beside these runs."""
    if len(live) <= (1 if job.overlap == "queue" else 0):
        return None
    run, age = live[0], format_duration(max(0, now - live[0].slot))
    waiting = ", and another was waiting" if len(live) > 1 else ""
    reason = f"run {run.id}, due {age} earlier, was still {run.status}{waiting}"
    return Verdict(Status.SKIPPED, Reason.OVERLAP, reason)


def _follow_clock(tx: Transaction, now: float, correction: float) -> None:
    """If the clock has gone back by `correction` or more, every job starts again from now."""
    latest = tx.get("latest_tick", now)
    if latest - now < correction:
        tx.put("latest_tick", max(latest, now))
        return
    minute = start_of_minute(now)
    for run_id, job_id, first in tx.runs.delete_unstarted_from(minute):
        job = tx.jobs.get(job_id).job()
        slots = job.schedule.slots_from(first + 1, job.zone) if job.schedule else ()
        kept = [first, *takewhile(minute.__gt__, slots)]
        tx.runs.shorten(run_id, kept[-1], len(kept), now)
    tx.jobs.restart_all(now)
    tx.messages.stop_waiting()
    for feature in features():
        feature.clock_corrected(tx, now)
    tx.put("latest_tick", now)
    tx.put("prune_after", now)
