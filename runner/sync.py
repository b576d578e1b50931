"""Copying the registry into the ledger, where ticks find due jobs by index. Needs a transaction."""

import time
from typing import TYPE_CHECKING

import msgspec

from runner import idle
from runner.ledger.jobs import UNSEEN, JobRow
from runner.registry.model import Job
from runner.running.groups import boot_id
from runner.runtime import Runtime
from runner.schedules.forms import Reboot

if TYPE_CHECKING:
    from runner.registry.validate import Entry, Registry


def refresh(runtime: Runtime) -> "Registry | None":
    """Reads the registry if it may have changed. Raises BrokenRegistry and keeps the old copy."""
    fingerprint = idle.fingerprint(str(runtime.home.root))
    if fingerprint == runtime.ledger.get("fingerprint"):
        return None

    from runner.registry.validate import load_registry

    runtime.ledger.put("fingerprint", None)
    trustworthy = _has_settled(runtime)
    registry = load_registry(runtime.home).require_usable()
    adopt(runtime, registry)
    # A plugin may have failed for a passing reason, so its jobs are checked at every tick.
    may_recover = registry.plugins.failed and len(registry.jobs) < len(registry.entries)
    if trustworthy and not may_recover:
        runtime.ledger.put("fingerprint", fingerprint)
    return registry


def _has_settled(runtime: Runtime) -> bool:
    """Whether a further edit would get a new timestamp. Some file systems count whole seconds."""
    changed = runtime.home.registry.stat().st_ctime_ns
    resolution = 20_000_000 if changed % 1_000_000_000 else 2_000_000_000
    return abs(time.time_ns() - changed) > resolution


def adopt(runtime: Runtime, registry: "Registry") -> None:
    ledger, now = runtime.ledger, runtime.clock.now()
    runtime.loaded_plugins = registry.plugins
    ledger.put("settings", msgspec.json.encode(registry.settings))
    ledger.put("fingerprint", None)
    rows = {row.name: row for row in ledger.jobs.all()}
    entries = {entry.name: entry for entry in registry.entries if entry.name}

    for name in dict.fromkeys([*entries, *rows]):
        row, entry = rows.get(name) or ledger.jobs.create(name), entries.get(name)
        state, job = _state(entry), entry.job if entry else None
        spec = msgspec.json.encode(job) if job else row.spec
        if (state, spec) == (row.state, row.spec):
            continue
        if job:
            _reposition(row, job)
        if state in ("paused", "removed"):
            row.next_slot = row.boot = None
            ledger.runs.cancel_queued(row.id, state, f"the job was {state}", now)
        row.state, row.spec, row.removed_at = state, spec, None if entry else now
        ledger.jobs.save(row)


def _state(entry: "Entry | None") -> str:
    if not entry:
        return "removed"
    if entry.job:
        return "active" if entry.job.enabled else "paused"
    return "paused" if entry.written.get("enabled") is False else "invalid"


def _reposition(row: JobRow, job: Job) -> None:
    """A job keeps its place through edits, and while invalid, unless its slots have changed."""
    old = row.job() if row.spec else None
    same_slots = old and (old.schedule, old.timezone) == (job.schedule, job.timezone)
    if same_slots and row.next_slot is not None:
        row.due_at = row.next_slot + job.start_offset
    else:
        row.next_slot, row.due_at = None, UNSEEN
    row.boot = (row.boot or boot_id()) if job.schedule == Reboot() else None
    row.timezone = job.timezone
