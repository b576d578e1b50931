"""Copying the registry into the ledger, where ticks find due jobs by index."""

import time
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from runner import idle
from runner.base.errors import RunnerError
from runner.base.files import timestamp_resolution
from runner.base.home import Home
from runner.base.times import MINUTE, host_zone_name
from runner.engine.cancel import cancel_queued
from runner.engine.hooks import features
from runner.engine.queue import lane_of
from runner.engine.runtime import Runtime
from runner.ledger.database import Ledger, Transaction
from runner.ledger.jobs import UNSEEN, JobRow, JobState
from runner.model.decisions import Limit
from runner.model.job import Job
from runner.model.lifecycle import Status
from runner.model.run import Reason
from runner.model.slots import Verdict, allowed_lateness
from runner.plugins.catalog import EntryPoint
from runner.process.groups import boot_id
from runner.schedules.forms import Cron, Once, Reboot

if TYPE_CHECKING:
    from runner.registry.entry import Entry
    from runner.registry.validate import Checked, Known, Registry

_CHECKED, _INSTALLED = "jobs without a problem", "installed plugins"
_STOPPED = (JobState.PAUSED, JobState.REMOVED)
_STALE = Verdict(Status.MISSED, Reason.TOO_LATE, "the job was invalid for too long")


def refresh(runtime: Runtime, *, by_tick: bool = False) -> "Registry | None":
    """Reads the registry if it may have changed. Raises BrokenRegistry and keeps the old copy."""
    home, ledger = runtime.home, runtime.ledger
    fingerprint = idle.fingerprint(str(home.root))
    now = runtime.clock.now()
    if fingerprint == ledger.get("fingerprint") and ledger.jobs.valid().includes(now):
        runtime.installed = _installed(ledger)
        return None

    from runner.registry.validate import Known, load_registry

    if by_tick:
        with suppress(RunnerError):  # It matters only without settings.timezone, and is said then.
            home.host_zone.write_text(host_zone_name())
    trustworthy = by_tick and has_stable_timestamp(home)
    # It runs plugins' code, so it holds no lock.
    known = Known(_checked_jobs(ledger) if by_tick else {})
    registry = load_registry(home, known, now).require_usable()
    runtime.plugins = registry.plugins
    with ledger.transaction() as tx:
        if idle.fingerprint(str(home.root)) != fingerprint:
            return None  # It changed as we read it. An edit has adopted it, or the next tick will.
        adopt(runtime, tx, registry, home.registry.stat().st_ctime)
        # A plugin may have failed for a passing reason, so its jobs are checked at every tick.
        may_recover = registry.plugins.troubles() and len(registry.jobs) < len(registry.entries)
        if trustworthy and not may_recover:
            tx.put("fingerprint", fingerprint)
    return registry


def known_to_ticks(home: Home, ledger: Ledger) -> "Known":
    from runner.registry.validate import Known

    has_same_code = ledger.get("fingerprint", b"").endswith(idle.code_fingerprint(str(home.root)))
    return Known(_checked_jobs(ledger), _installed(ledger) if has_same_code else None)


def _installed(ledger: Ledger) -> list[EntryPoint] | None:
    with suppress(ValueError):  # It only saves time, so a garbled one is done without.
        return msgspec.json.decode(ledger.get(_INSTALLED, b"null"), type=list[EntryPoint])
    return None


def _checked_jobs(ledger: Ledger) -> "dict[str, Checked]":
    stored, rows = ledger.get(_CHECKED, b"{}"), ledger.jobs.all()
    if stored != ledger.get(_CHECKED, b"{}"):  # An edit has come between the two reads.
        return {}
    with suppress(ValueError):
        sound = msgspec.json.decode(stored, type=dict[str, tuple[str, list[Limit]]])
        rows = [row for row in rows if row.name in sound and row.spec]
        return {sound[row.name][0]: (row.job(), sound[row.name][1]) for row in rows}
    return {}


def has_stable_timestamp(home: Home) -> bool:
    """Whether a further edit of the registry would get a new timestamp."""
    changed = home.registry.stat().st_ctime_ns
    return abs(time.time_ns() - changed) > timestamp_resolution(changed)


def adopt(runtime: Runtime, tx: Transaction, registry: "Registry", edited_at: float) -> None:
    now = runtime.clock.now()
    tx.put("settings", msgspec.json.encode(registry.settings))
    tx.put(_INSTALLED, msgspec.json.encode(registry.plugins.installed))
    tx.put("fingerprint", None)
    # .env or a plugin may be what has changed.
    tx.messages.retry_unsendable()
    tx.jobs.set_valid(registry.valid)
    for feature in features():
        feature.registry_read(runtime, tx, registry)

    rows = {row.name: row for row in tx.jobs.all()}
    entries = {entry.name: entry for entry in registry.entries if entry.name}
    # Between two ticks a job starts at its edit, so that a late tick loses it no slot.
    is_recent = tx.get("latest_tick", float("inf")) - MINUTE <= edited_at <= now
    for name in dict.fromkeys([*entries, *rows]):
        row, entry = rows.get(name) or tx.jobs.create(name), entries.get(name)
        job = entry.job if entry else None
        lane = lane_of(entry.limits) if entry and job else row.lane
        update_job(tx, row, Change(_state(entry), job, lane, edited_at, is_recent), now)
    sound = {
        name: (each.digest, each.limits)
        for name, each in entries.items()
        if each.digest and not each.problems
    }
    tx.put(_CHECKED, msgspec.json.encode({} if registry.plugins.troubles() else sound))
    tx.jobs.set_lanes(_lanes([entry for entry in registry.entries if entry.job and entry.limits]))
    for feature in features():
        feature.registry_adopted(runtime, tx, registry)


class Change(NamedTuple):
    state: JobState
    job: Job | None
    lane: str
    at: float
    starts_then: bool  # Whether a job that starts afresh does so at `at`, and not now.


def update_job(tx: Transaction, row: JobRow, change: Change, now: float) -> None:
    state, job, lane, edited_at, starts_then = change
    spec = msgspec.json.encode(job) if job else row.spec
    if (state, spec, lane) == (row.state, row.spec, row.lane):
        return
    has_moved = _is_rescheduled(row, job)
    if has_moved or state != row.state:
        tx.jobs.log_change(row.id, edited_at if starts_then else now, state)
    if row.state in _STOPPED:
        row.active_since = now
    if has_moved or row.state in _STOPPED:
        starts_at_edit = starts_then or (job and isinstance(job.schedule, Once))
        row.next_slot, row.starts_at = None, edited_at if starts_at_edit else None
    if job:
        for feature in features() if row.spec else ():
            feature.job_changed(tx, row)
        row.due_at = UNSEEN if row.next_slot is None else row.next_slot + job.start_offset
        row.boot = (row.boot or boot_id()) if job.schedule == Reboot() else None
        row.timezone = job.timezone
        if row.state == JobState.INVALID:
            _miss_stale_runs(tx, row, job, now)
    if state in _STOPPED:
        row.next_slot = row.boot = None
        cancel_queued(tx, tx.runs.live(row.id), Reason(state), now)
    row.state, row.spec, row.lane = state, spec, lane
    row.removed_at = now if state == JobState.REMOVED else None
    tx.jobs.save(row)


def _state(entry: "Entry | None") -> JobState:
    if not entry:
        return JobState.REMOVED
    if entry.job:
        return JobState.ACTIVE if entry.job.enabled else JobState.PAUSED
    return JobState.PAUSED if entry.is_paused else JobState.INVALID


def _is_rescheduled(row: JobRow, new: Job | None) -> bool:
    """Otherwise a job keeps its place, through edits and while it is invalid."""
    if not (new and row.spec):
        return False
    old, follows_zone = row.job(), isinstance(new.schedule, Cron)
    return old.schedule != new.schedule or (follows_zone and old.timezone != new.timezone)


def _lanes(entries: "list[Entry]") -> dict[str, dict[str, int]]:
    """Where jobs disagree about a limit, the lowest number holds."""
    lowest: dict[str, int] = {}
    for limit in (limit for entry in entries for limit in entry.limits):
        lowest[limit.name] = min(limit.at_once, lowest.get(limit.name, limit.at_once))
    return {
        lane_of(entry.limits): {limit.name: lowest[limit.name] for limit in entry.limits}
        for entry in entries
    }


def _miss_stale_runs(tx: Transaction, row: JobRow, job: Job, now: float) -> None:
    """Runs that were queued when the job became invalid have been waiting ever since.

    An event or a hold does not expire.
    """
    for run in tx.runs.live(row.id):
        is_perishable = not run.held_by and (run.upstream or not tx.runs.payload(run.id))
        if (
            is_perishable
            and run.attempt == 0
            and now - run.slot - job.start_offset > allowed_lateness(job) + MINUTE
        ):
            tx.runs.drop(run, _STALE, now)
