"""Jobs and messages as users see them: the registry's word and the ledger's, joined."""

import time
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from msgspec.structs import replace

from runner.base.home import Home
from runner.base.text import map_texts
from runner.base.times import HOUR, MINUTE, iso, start_of_minute, zone_named
from runner.engine.history import history, shown_delivery
from runner.ledger.database import Ledger
from runner.ledger.history import last_started, outcomes_by_hour, recent_outcomes
from runner.ledger.jobs import JobRow
from runner.model.job import Job
from runner.model.slots import is_always_quiet, upcoming
from runner.registry.entry import Entry
from runner.registry.validate import Registry, load_registry
from runner.schedules.forms import Reboot
from runner.secrets import Secrets, hide_credentials, without_secrets
from runner.views.hooks import view_hooks


def job_row(home: Home, ledger: Ledger, name: str) -> JobRow | None:
    """A removed job keeps its row. None is a job that no tick has seen; a typo is an error."""
    row = ledger.jobs.named(name.strip())
    if not row:
        load_registry(home).entry(name)
    return row


def pause_ends(registry: Registry) -> dict[str | None, int]:
    return {entry.name: entry.paused_until for entry in registry.entries if entry.paused_until}


def slots_ahead(
    job: Job, ledger: Ledger, start: float, paused_until: int | None = None
) -> Iterator[int]:
    row = ledger.jobs.named(job.name)
    if paused_until:
        job, start = replace(job, enabled=True), max(start, paused_until)
    return upcoming(job, int(start), row.runs_started if row else 0)


def next_slots(job: Job, ledger: Ledger, now: float) -> Iterator[int]:
    """From the first slot that has yet to start, which jitter may have put in the past."""
    return slots_ahead(job, ledger, _first_unstarted(job, ledger.jobs.named(job.name), now))


def _first_unstarted(job: Job, row: JobRow | None, now: float) -> int:
    next_minute = start_of_minute(now) + MINUTE
    claimed_until = row.next_slot if row and row.next_slot else next_minute
    return max(next_minute - job.start_offset, min(claimed_until, next_minute))


def schedule_in_words(job: Job) -> str:
    slots = [job.schedule.in_words(job.zone)] if job.schedule else []
    return "; ".join(slots + other_starts(job)) or "only by hand"


def other_starts(job: Job) -> list[str]:
    return list(filter(None, (feature.starts(job) for feature in view_hooks())))


class Summaries:
    """The elements of `list --json`. What many jobs have in common is worked out once."""

    def __init__(
        self, ledger: Ledger, rows: Mapping[str, JobRow], now: float, *, brief: bool = False
    ) -> None:
        self._ledger, self._rows, self._now = ledger, rows, now
        self._last_started = last_started(ledger) if brief else None
        self._next_runs: dict[object, str | None] = {}

    def of(self, entry: Entry) -> dict[str, Any]:
        job, row = entry.job, self._rows.get(entry.name or "")
        next_run = self._next_run(job, row) if job else None
        if entry.is_paused or (job and not job.enabled):
            state = "paused"
        elif not job:
            state = "invalid"
        else:
            has_slots = next_run or is_always_quiet(job, self._now)
            state = "active" if has_slots or job.schedule in (None, Reboot()) else "done"
        return {
            "name": entry.name,
            "state": state,
            "paused_until": _paused_until(entry),
            "description": job.description if job else None,
            "tags": job.tags if job else (),
            "schedule": entry.written.get("schedule") if isinstance(entry.written, dict) else None,
            "schedule_in_words": schedule_in_words(job) if job else None,
            "timezone": job.timezone if job else None,
            "executor": job.executor if job else None,
            "deliver": list(map(hide_credentials, job.deliver)) if job else [],
            "next_run": next_run,
            "last_run": self._last_run(row) if row else None,
            "problems": [str(problem) for problem in entry.problems],
        }

    def _next_run(self, job: Job, row: JobRow | None) -> str | None:
        start = _first_unstarted(job, row, self._now)
        key = job.schedule, job.timezone, job.quiet_hours, job.enabled, job.max_runs and job.name
        if (key, start) not in self._next_runs:
            slot = next(upcoming(job, start, row.runs_started if row else 0), None)
            self._next_runs[key, start] = None if slot is None else iso(slot, job.zone)
        return self._next_runs[key, start]

    def _last_run(self, row: JobRow) -> dict[str, Any] | None:
        if self._last_started is None:
            return next(iter(history(self._ledger, job_ids=[row.id], started=True, limit=1)), None)
        if not (run := self._last_started.get(row.id)):
            return None
        zone = zone_named(row.timezone or "UTC")
        keys = "started_at", "finished_at", "retry_at"
        times = {key: run[key] and iso(run[key], zone) for key in keys}
        return {"id": run["id"], "status": run["status"], **times}


def _paused_until(entry: Entry) -> str | None:
    end, job = entry.paused_until, entry.as_read
    return iso(end, job.zone) if end and job else None


def job_summary(entry: Entry, ledger: Ledger, now: float) -> dict[str, Any]:
    row = ledger.jobs.named(entry.name or "")
    return Summaries(ledger, {row.name: row} if row else {}, now).of(entry)


def job_details(
    home: Home, registry: Registry, name: str, ledger: Ledger, now: float
) -> dict[str, Any]:
    """The result of `show --json`."""
    entry, redact = registry.entry(name), Secrets(home, registry.settings).redactor.text
    job, name = entry.job, name.strip()
    row = ledger.jobs.named(name)
    checkpoint = ledger.jobs.carried(row.id).get("checkpoint") if row else None
    return job_summary(entry, ledger, now) | {
        "fields": map_texts(entry.written, lambda text: without_secrets(redact(text))),
        "checkpoint": redact(checkpoint.decode(errors="replace")) if checkpoint else None,
        "history": history(ledger, job_ids=[row.id], limit=5) if row else [],
        "next_runs": [iso(s, job.zone) for s in islice(next_slots(job, ledger, now), 3)]
        if job
        else [],
        "facts": {
            name: fact
            for each in view_hooks()
            if row and job
            for name, fact in each.facts(home, ledger, row, job).items()
        },
        "links": {k: v for each in view_hooks() for k, v in each.links(registry, name).items()},
    }


def recent_runs(ledger: Ledger, entry: Entry, limit: int) -> list[dict[str, Any]]:
    runs = list(map(dict, recent_outcomes(ledger, entry.name or "", limit)))
    ids, costs = [run["id"] for run in runs], dict[int, float]()
    for feature in view_hooks():
        costs |= feature.costs_of_runs(ledger, entry.job, ids) if entry.job else {}
    return [run | {"cost_usd": costs.get(run["id"])} for run in runs]


def past_hours(ledger: Ledger, now: float, hours: int) -> dict[str, list[dict[str, int]]]:
    found: dict[str, list[dict[str, int]]] = {}
    for name, hour, status, number in outcomes_by_hour(ledger, now - hours * HOUR, hours):
        if name not in found:
            found[name] = [{} for _ in range(hours)]
        found[name][hour][status] = number
    return found


def undelivered(ledger: Ledger, limit: int | None = None, offset: int = 0) -> list[dict[str, Any]]:
    """The elements of `outbox --json`."""
    zone, now, messages = ledger.settings().zone, ledger.present(time.time()), []
    for row in ledger.messages.undelivered(limit, offset):
        message = shown_delivery(row) | {"parts": row["parts"] or 1}
        not_before = message.pop("not_before")
        message["queued_at"] = iso(row["queued_at"], zone)
        message["next_attempt"] = iso(not_before, zone) if not_before else None
        release_at = message.pop("release_at")
        is_held = row["status"] == "pending" and not row["attempts"] and release_at > now
        messages.append(message | {"held_until": iso(release_at, zone) if is_held else None})
    return messages
