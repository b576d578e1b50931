"""What is coming: the slots of a span, where they pile up, and what they may cost."""

import re
from collections import Counter
from datetime import datetime, timedelta, timezone, tzinfo
from itertools import takewhile
from typing import Any

from runner.base.times import HOUR, iso
from runner.engine.history import history
from runner.ledger.database import Ledger
from runner.model.job import Job
from runner.model.settings import Settings
from runner.registry.validate import Registry
from runner.schedules.forms import Cron
from runner.views.jobs import pause_ends, slots_ahead

_RUNS_AVERAGED = 50


def outlook(
    ledger: Ledger, registry: Registry, jobs: list[Job], start: int, step: int, cells: int
) -> dict[str, Any]:
    """The result of `plan --week --json`. Each job's `cells` count its slots in each step."""
    end, settings, ends = start + step * cells, registry.settings, pause_ends(registry)
    rows: list[dict[str, Any]] = []
    starts: Counter[tuple[int, bool]] = Counter()
    known: dict[object, list[int]] = {}  # Many jobs share a schedule.
    for job in jobs:
        resumes, counted = ends.get(job.name), job.max_runs and job.name
        key = job.schedule, job.timezone, job.quiet_hours, job.enabled, counted, resumes
        if key not in known:
            known[key] = list(takewhile(end.__gt__, slots_ahead(job, ledger, start, resumes)))
        if slots := known[key]:
            offset, is_agent = job.start_offset, bool(job.agent)
            starts.update((slot + offset, is_agent) for slot in slots if not job.queue)
            counts = Counter((slot - start) // step for slot in slots)
            rows.append(
                {"job": job.name, "slots": len(slots), "cells": [counts[n] for n in range(cells)]}
            )
    slots_of = {row["job"]: row["slots"] for row in rows}
    costs = {job.name: _expected_cost(ledger, job, slots_of) for job in jobs if job.agent}
    return {
        "from": iso(start, settings.zone),
        "until": iso(end, settings.zone),
        "jobs": rows,
        "pile_ups": _pile_ups(starts, settings),
        "clock_changes": _clock_changes(jobs, start, end),
        "expected_cost_usd": round(sum(cost or 0 for cost in costs.values()), 4),
        "cost_unknown": [name for name, cost in costs.items() if cost is None],
    }


def _pile_ups(starts: Counter[tuple[int, bool]], settings: Settings) -> list[dict[str, Any]]:
    """The times of day at which more jobs start than there is room for, worst first."""
    worst: dict[str, dict[str, Any]] = {}
    for minute in sorted({minute for minute, _ in starts}):
        agents = starts[minute, True]
        jobs = agents + starts[minute, False]
        if jobs > settings.max_parallel or agents > settings.max_parallel_agents:
            at = iso(minute, settings.zone)
            if jobs > worst.get(at[11:16], {"jobs": 0})["jobs"]:
                worst[at[11:16]] = {"at": at, "jobs": jobs, "agents": agents}
    return sorted(worst.values(), key=lambda each: -each["jobs"])[:5]


def _clock_changes(jobs: list[Job], start: int, end: int) -> list[dict[str, Any]]:
    changes = []
    for zone in {job.zone for job in jobs}:
        for hour in range(start - start % HOUR + HOUR, end + HOUR, HOUR):
            before, after = (_offset(each, zone) for each in (hour - HOUR, hour))
            if shift := after - before:
                own = [job for job in jobs if job.enabled and job.zone == zone]
                touched = [job.name for job in own if _is_fixed_within(job, hour, shift, before)]
                effect = (
                    "run right after the skipped time"
                    if shift > 0
                    else "run once in the repeated time"
                )
                change = {"at": iso(hour, zone), "timezone": zone.key, "minutes": shift // 60}
                changes.append(change | {"jobs": touched, "effect": effect})
    return changes


def _offset(instant: int, zone: tzinfo) -> int:
    return int((datetime.fromtimestamp(instant, zone).utcoffset() or timedelta()).total_seconds())


def _is_fixed_within(job: Job, change: int, shift: int, old_offset: int) -> bool:
    """Whether the job names a wall time that the change skips or repeats."""
    if not isinstance(job.schedule, Cron) or re.match(r"(\S+ )?\*", job.schedule.expression):
        return False
    start, end = sorted((change, change + shift))
    return next(job.schedule.slots_from(start, timezone(timedelta(seconds=old_offset))), end) < end


def _expected_cost(ledger: Ledger, job: Job, slots_of: dict[str, int]) -> float | None:
    """Its slots, times what its recent entries cost on average, the silent ones included."""
    row = ledger.jobs.named(job.name)
    slots = slots_of.get(job.name, 0) + sum(slots_of.get(name, 0) for name in job.after)
    if not (slots and job.enabled):
        return 0
    runs = history(ledger, job_ids=[row.id], started=True, limit=_RUNS_AVERAGED) if row else []
    costs = [run["usage"]["cost_usd"] for run in runs if run["usage"]]
    return None if not costs or None in costs else float(slots * sum(costs) / len(runs))
