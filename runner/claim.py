"""Giving every due slot its entry in the ledger. Needs a transaction."""

from collections.abc import Iterator
from itertools import groupby, takewhile

from runner.ledger.database import Ledger
from runner.ledger.jobs import UNSEEN, JobRow
from runner.ledger.runs import Outcome, Run
from runner.registry.model import Job
from runner.running.groups import boot_id
from runner.schedules.due import RUN, Stretch, Verdict, decide
from runner.times import HOUR, MINUTE, format_duration, start_of_minute

# As in Debian's cron, a smaller step back is waited out, and a larger one is a correction.
CLOCK_CORRECTION = 3 * HOUR

_USED_UP = Verdict("skipped", "max_runs", "the job has reached max_runs")
_UNHEARD = Verdict("queued", "unheard", "waiting to hear whether the run before it has ended")


def claim_due(ledger: Ledger, now: float, after_rehearsal: bool) -> list[int]:
    """Returns the ids of the new entries."""
    _follow_clock(ledger, now, MINUTE if after_rehearsal else CLOCK_CORRECTION)
    entered = [run for row in ledger.jobs.due(now) for run in _claim_job(ledger, row, now)]
    for row in ledger.jobs.awaiting_boot(boot_id()):
        row.boot, slot = boot_id(), start_of_minute(now)
        ledger.jobs.save(row)
        verdict = _overlap(row.job(), ledger.runs.live(row.id), now) or RUN
        entered.append(ledger.runs.enter(row.id, "reboot", Stretch(slot, slot, 1, verdict), now))
    return [run_id for run_id in entered if run_id]


def _claim_job(ledger: Ledger, row: JobRow, now: float) -> list[int | None]:
    job, next_slot = row.job(), row.next_slot
    if not job.schedule or (job.max_runs and row.runs_started >= job.max_runs):
        next_slot = None
    elif row.due_at == UNSEEN:
        start = start_of_minute(min(row.starts_at or now, now))
        next_slot = next(job.schedule.slots_from(start, job.zone), None)

    stretches: list[Stretch] = []
    if next_slot is not None and next_slot + job.start_offset <= now:
        stretches, next_slot = decide(job, next_slot, now)
        stretches = [part for each in stretches for part in _not_entered(ledger, job, row, each)]
        stretches = _admit(ledger, job, row, stretches, now)
    ledger.jobs.advance(row.id, next_slot, job.start_offset)
    entered = [ledger.runs.enter(row.id, "schedule", stretch, now) for stretch in stretches]
    if entered and entered[-1] and stretches[-1].verdict.status == "missed":
        ledger.jobs.note_result(row.id, entered[-1])
    return entered


def _not_entered(ledger: Ledger, job: Job, row: JobRow, stretch: Stretch) -> Iterator[Stretch]:
    """After the clock was set back, some of the slots have run already."""
    entered = ledger.runs.slots_entered(row.id, stretch.first, stretch.last)
    if not (entered and job.schedule):
        yield stretch
        return
    slots = takewhile(stretch.last.__ge__, job.schedule.slots_from(stretch.first, job.zone))
    for has_entry, group in groupby(slots, entered.__contains__):
        if not has_entry:
            free = list(group)
            yield Stretch(free[0], free[-1], len(free), stretch.verdict)


def _admit(
    ledger: Ledger, job: Job, row: JobRow, stretches: list[Stretch], now: float
) -> list[Stretch]:
    """Applies `overlap` and `max_runs` to the slots that would otherwise run."""
    live = ledger.runs.live(row.id)
    to_run = [stretch.first for stretch in stretches if stretch.verdict is RUN]
    refused: dict[int, Verdict] = {}
    if job.max_runs:
        promised = sum(run.trigger == "schedule" and not run.attempt for run in live)
        left = max(0, job.max_runs - row.runs_started - promised)
        refused = dict.fromkeys(to_run[left:], _USED_UP)
    # A `catch_up: all` backlog, and what comes while it drains, waits its turn instead.
    in_backlog = len(to_run) > 1 or (
        job.catch_up == "all" and ledger.runs.has_backlog(row.id, job.start_offset + MINUTE)
    )
    if to_run and not in_backlog and (verdict := _overlap(job, live, now)):
        refused[to_run[0]] = verdict
    return [each._replace(verdict=refused.get(each.first, each.verdict)) for each in stretches]


def judge_overlaps(ledger: Ledger, now: float) -> None:
    """For the slots that were claimed before we had heard from the queues."""
    for run in ledger.runs.waiting_for("unheard"):
        earlier = [each for each in ledger.runs.live(run.job_id) if each.id < run.id]
        if verdict := _overlap_with(earlier, ledger.jobs.get(run.job_id).job(), now):
            ledger.runs.finish(run, Outcome(*verdict), now)
        else:
            ledger.runs.note(run.id, None, None)


def _overlap(job: Job, live: list[Run], now: float) -> Verdict | None:
    verdict = _overlap_with(live, job, now)
    return _UNHEARD if verdict and live[0].is_abroad else verdict


def _overlap_with(live: list[Run], job: Job, now: float) -> Verdict | None:
    if len(live) <= (1 if job.overlap == "queue" else 0):
        return None
    run, age = live[0], format_duration(max(0, now - live[0].slot))
    waiting = ", and another was waiting" if len(live) > 1 else ""
    return Verdict(
        "skipped", "overlap", f"run {run.id}, due {age} earlier, was still {run.status}{waiting}"
    )


def _follow_clock(ledger: Ledger, now: float, correction: float) -> None:
    latest = ledger.get("latest_tick", now)
    if latest - now < correction:
        ledger.put("latest_tick", max(latest, now))
        return
    minute = start_of_minute(now)
    for run_id, job_id, first in ledger.runs.void_from(minute):
        job = ledger.jobs.get(job_id).job()
        slots = job.schedule.slots_from(first + 1, job.zone) if job.schedule else ()
        kept = [first, *takewhile(minute.__gt__, slots)]
        ledger.runs.shorten(run_id, kept[-1], len(kept), now)
    ledger.jobs.restart_all()
    ledger.messages.stop_waiting()
    ledger.put("latest_tick", now)
    ledger.put("prune_after", now)
