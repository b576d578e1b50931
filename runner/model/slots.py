"""What becomes of each slot that has come due. Pure functions, shared by the tick and `plan`."""

from collections import deque
from collections.abc import Iterator
from datetime import date, datetime, tzinfo
from functools import lru_cache
from itertools import groupby, islice, takewhile, tee
from typing import NamedTuple

from msgspec.structs import replace

from runner.base.times import FOREVER, HOUR, MINUTE, format_duration, span_of_days, start_of_minute
from runner.model.job import Job
from runner.model.lifecycle import Status
from runner.model.run import Reason
from runner.schedules.forms import Once, Reboot, Schedule

# Slots before the newest this many are missed, whatever the policy: a clock that leaps by years
# must not queue millions of runs.
MAX_BACKLOG = 10_000


class Verdict(NamedTuple):
    status: Status
    code: str | None = None
    reason: str | None = None


RUN = Verdict(Status.QUEUED)
_QUIET = Verdict(Status.SKIPPED, Reason.QUIET_HOURS, "within the job's quiet hours")
_SUPERSEDED = Verdict(
    Status.MISSED, Reason.SUPERSEDED, "no tick claimed it before a newer slot was due"
)


class SlotRange(NamedTuple):
    """Consecutive slots with one verdict. A slot that runs is always alone."""

    first: int
    last: int
    slots: int
    verdict: Verdict


def decide(job: Job, first: int, now: float) -> tuple[list[SlotRange], int | None]:
    """The verdicts on the slots from `first` that are due by `now`, and the slot after them."""
    assert job.schedule
    until = int(now) - job.start_offset
    older, slots, following = _passed(job.schedule, job.zone, first, until)
    ranges = [older] if older else []

    def verdict_at(index: int) -> Verdict:
        slot, is_newest = slots[index], index == len(slots) - 1
        if job.is_quiet(slot):
            return _QUIET
        if job.catch_up == "latest" and not is_newest:
            return _SUPERSEDED
        allowed = allowed_lateness(job, slot, following if is_newest else slots[index + 1])
        if (until - slot) // MINUTE * MINUTE > allowed:
            reason = f"no tick claimed it within max_late ({format_duration(allowed)})"
            return Verdict(Status.MISSED, Reason.TOO_LATE, reason)
        return RUN

    for verdict, indexes in groupby(range(len(slots)), verdict_at):
        group = [slots[index] for index in indexes]
        if verdict is RUN:
            ranges += [SlotRange(slot, slot, 1, RUN) for slot in group]
        else:
            ranges.append(SlotRange(group[0], group[-1], len(group), verdict))
    return ranges, following


def upcoming(job: Job, start: int, runs_started: int = 0) -> Iterator[int]:
    """The slots from `start` that will run if ticks arrive and the job is free."""
    if not (job.enabled and job.schedule):
        return iter([])
    runs_left = None if job.max_runs is None else max(0, job.max_runs - runs_started)
    return islice(_outside_quiet_hours(job, job.schedule.slots_from(start, job.zone)), runs_left)


def slots_of_days(job: Job, first: date, last: date) -> Iterator[int]:
    """Those outside the quiet hours, whether or not the job is paused or has runs left."""
    start, end = span_of_days(first, last, job.zone)
    return takewhile(end.__gt__, _any_slots_from(job, start))


def _any_slots_from(job: Job, start: int) -> Iterator[int]:
    return upcoming(replace(job, enabled=True, max_runs=None), start)


def is_superseded(job: Job, slot: int, now: float) -> bool:
    """Whether a later slot has come; or for a job without slots, a later day."""
    if job.schedule in (None, Reboot()):
        days = (datetime.fromtimestamp(each, job.zone).date() for each in (slot, now))
        return next(days) < next(days)
    return next(_any_slots_from(job, slot + 1), now + 1) <= now


def why_no_slots(job: Job, now: float) -> str | None:
    """For an enabled job whose schedule promises slots, and has none left."""
    if not job.enabled or job.schedule in (None, Reboot()):
        return None
    if next(upcoming(job, start_of_minute(now)), None) is not None:
        return None
    return (
        "every slot is in its quiet hours" if is_always_quiet(job, now) else "its time has passed"
    )


def is_always_quiet(job: Job, now: float) -> bool:
    """Whether there are slots to come, and the quiet hours cover them all."""
    if not (job.quiet_hours and job.schedule):
        return False
    slots, same_slots = tee(job.schedule.slots_from(start_of_minute(now), job.zone))
    return any(slots) and not any(_outside_quiet_hours(job, same_slots))


def _outside_quiet_hours(job: Job, slots: Iterator[int]) -> Iterator[int]:
    for quiet, group in groupby(slots, job.is_quiet):
        if not quiet:
            yield from group
        elif next(islice(group, 1500, None), None):
            return  # More than a day of minutes in a row: the quiet hours cover the schedule.


def allowed_lateness(job: Job, slot: int = 0, following: int | None = None) -> float:
    if job.max_late is not None:
        return job.max_late
    if isinstance(job.schedule, Once):  # No later slot would make up for it.
        return FOREVER
    return max(6 * HOUR, (following - slot) / 2 if following else 0)


@lru_cache(maxsize=64)
def _passed(
    schedule: Schedule, zone: tzinfo, first: int, until: int
) -> tuple[SlotRange | None, list[int], int | None]:
    passed = takewhile(until.__ge__, schedule.slots_from(first, zone))
    newest = deque(enumerate(passed, 1), maxlen=MAX_BACKLOG + 1)
    older = None
    if len(newest) > MAX_BACKLOG:
        count, last = newest.popleft()
        older = SlotRange(first, last, count, _SUPERSEDED)
    following = next(schedule.slots_from(max(first, until + 1), zone), None)
    return older, [slot for _, slot in newest], following
