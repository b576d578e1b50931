"""Turning the times that were typed for a job into absolute ones, in the job's zone."""

from collections.abc import Collection
from contextlib import suppress
from datetime import UTC
from typing import Any
from zoneinfo import ZoneInfo

from runner.base.errors import RunnerError
from runner.base.times import iso, parse_duration
from runner.cli.phrases import future_instant, is_phrase
from runner.plugins.fields import JobField
from runner.registry.draft import Draft
from runner.schedules.forms import parse_schedule

PAUSED_UNTIL = "paused_until"


def resolve_times(draft: Draft, job: dict[str, Any], typed: Collection[str], now: float) -> None:
    """The registry holds no phrase, since "tomorrow" would mean another day at each reading."""
    schedule, until = job.get("schedule"), job.get(PAUSED_UNTIL)
    if "schedule" in typed and isinstance(schedule, str) and _is_only_a_phrase(schedule):
        zone = draft.zone_of(job)
        try:
            job["schedule"] = iso(future_instant(schedule, zone, now), zone)
        except ValueError as error:
            raise RunnerError(f"nothing was changed: schedule: {error}") from None
    if PAUSED_UNTIL in typed and isinstance(until, str) and has_timed_pauses(draft):
        job[PAUSED_UNTIL] = end_of_pause(until, draft.zone_of(job), now)


def has_timed_pauses(draft: Draft) -> bool:
    """False if the feature has been deleted, or a plugin has taken the name of its field."""
    field = draft.plugins.of(JobField).get(PAUSED_UNTIL)
    return field is not None and field.owner == "timed_pauses"


def end_of_pause(text: str, zone: ZoneInfo, now: float) -> str:
    with suppress(ValueError):
        parse_duration(text)
        text = f"in {text}" if text.strip()[-1].isalpha() else text
    try:
        return iso(future_instant(text, zone, now, whole_days=True), zone)
    except ValueError as error:
        raise RunnerError(f"nothing was changed: {error}") from None


def _is_only_a_phrase(schedule: str) -> bool:
    with suppress(ValueError):
        parse_schedule(schedule, UTC)
        return False
    return is_phrase(schedule)
