"""Copying the registry into the ledger, where ticks find due jobs by index."""

import time
from contextlib import suppress
from typing import TYPE_CHECKING

import msgspec

from runner import idle
from runner.alerts import events
from runner.errors import RunnerError
from runner.ledger.handoffs import EDITED
from runner.ledger.jobs import UNSEEN, JobRow
from runner.ledger.runs import Outcome
from runner.registry.model import Job
from runner.running.groups import boot_id
from runner.runtime import Runtime
from runner.schedules.due import allowed_lateness
from runner.schedules.forms import Cron, Once, Reboot
from runner.times import MINUTE, host_zone_name

if TYPE_CHECKING:
    from runner.registry.job_reader import Entry
    from runner.registry.validate import Registry


def refresh(runtime: Runtime, *, by_tick: bool = False) -> "Registry | None":
    """Reads the registry if it may have changed. Raises BrokenRegistry and keeps the old copy."""
    home, ledger = runtime.home, runtime.ledger
    fingerprint = idle.fingerprint(str(home.root))
    if fingerprint == ledger.get("fingerprint"):
        return None

    from runner.registry.validate import load_registry

    if by_tick:
        with suppress(RunnerError):  # It matters only without settings.timezone, and is said then.
            home.host_zone.write_text(host_zone_name())
    trustworthy = by_tick and _has_settled(runtime)
    registry = load_registry(home).require_usable()  # Runs plugins' code, so it holds no lock.
    with ledger.transaction():
        if idle.fingerprint(str(home.root)) != fingerprint:
            return None  # It changed as we read it. An edit has adopted it, or the next tick will.
        adopt(runtime, registry, home.registry.stat().st_ctime)
        # A plugin may have failed for a passing reason, so its jobs are checked at every tick.
        may_recover = registry.plugins.failed and len(registry.jobs) < len(registry.entries)
        if trustworthy and not may_recover:
            ledger.put("fingerprint", fingerprint)
    return registry


def _has_settled(runtime: Runtime) -> bool:
    """Whether a further edit would get a new timestamp. Some file systems count whole seconds."""
    changed = runtime.home.registry.stat().st_ctime_ns
    resolution = 20_000_000 if changed % 1_000_000_000 else 2_000_000_000
    return abs(time.time_ns() - changed) > resolution


def adopt(runtime: Runtime, registry: "Registry", edited_at: float) -> None:
    """Needs a transaction."""
    ledger, now = runtime.ledger, runtime.clock.now()
    runtime.loaded_plugins = registry.plugins
    ledger.put("settings", msgspec.json.encode(registry.settings))
    ledger.put("fingerprint", None)
    ledger.messages.release_held()  # .env or a plugin may be what has changed.
    rows = {row.name: row for row in ledger.jobs.all()}
    entries = {entry.name: entry for entry in registry.entries if entry.name}
    # Between two ticks a job starts at its edit, so that a late tick loses it no slot.
    between_ticks = ledger.get("latest_tick", float("inf")) - MINUTE <= edited_at <= now

    for name in dict.fromkeys([*entries, *rows]):
        row, entry = rows.get(name) or ledger.jobs.create(name), entries.get(name)
        state, job = _state(entry), entry.job if entry else None
        spec = msgspec.json.encode(job) if job else row.spec
        if (state, spec) == (row.state, row.spec):
            continue
        has_moved = job and row.spec and _has_moved(row.job(), job)
        if has_moved or state != row.state:
            ledger.jobs.note_change(row.id, edited_at if between_ticks else now, state)
        if has_moved or row.state in ("paused", "removed"):
            starts_at_edit = between_ticks or (job and isinstance(job.schedule, Once))
            row.next_slot, row.starts_at = None, edited_at if starts_at_edit else None
        if job and row.lane == "remote":
            ledger.handoffs.ask_to_stop(row.id, EDITED)
        if job:
            _position(row, job)
        if job and row.state == "invalid":
            _miss_stale_runs(runtime, row, job)
        if state in ("paused", "removed"):
            row.next_slot = row.boot = None
            ledger.cancel_queued(row.id, state, now)
        row.state, row.spec, row.removed_at = state, spec, None if entry else now
        ledger.jobs.save(row)
    events.registry_read(runtime, registry)


def _state(entry: "Entry | None") -> str:
    if not entry:
        return "removed"
    if entry.job:
        return "active" if entry.job.enabled else "paused"
    return "paused" if entry.is_paused else "invalid"


def _has_moved(old: Job, new: Job) -> bool:
    """Otherwise a job keeps its place, through edits and while it is invalid."""
    follows_zone = isinstance(new.schedule, Cron)
    return old.schedule != new.schedule or (follows_zone and old.timezone != new.timezone)


def _position(row: JobRow, job: Job) -> None:
    row.due_at = UNSEEN if row.next_slot is None else row.next_slot + job.start_offset
    row.boot = (row.boot or boot_id()) if job.schedule == Reboot() else None
    row.timezone = job.timezone
    row.lane = "remote" if job.queue else "agent" if job.agent else "script"


def _miss_stale_runs(runtime: Runtime, row: JobRow, job: Job) -> None:
    """Runs that were queued when the job became invalid have been waiting ever since."""
    runs, now = runtime.ledger.runs, runtime.clock.now()
    for run in runs.live(row.id):
        if run.attempt == 0 and now - run.slot - job.start_offset > allowed_lateness(job) + MINUTE:
            runs.finish(run, Outcome("missed", "too_late", "the job was invalid for too long"), now)
