"""Whether all is well. Its cost depends on the number of jobs, not on the length of history."""

from collections import Counter
from datetime import datetime
from typing import Any

from runner.alerts.events import QUEUE_TROUBLES
from runner.errors import BrokenRegistry
from runner.home import Home
from runner.ledger.database import Ledger
from runner.ledger.history import entry_of
from runner.ledger.jobs import JobRow
from runner.registry.model import Settings
from runner.registry.validate import Registry
from runner.tick_log import LATE_AFTER, last_tick
from runner.times import MINUTE, format_duration, iso

TROUBLED = ("failed", "timeout", "interrupted", "missed")
_LONG_WAIT = 15 * MINUTE


def status(
    home: Home, ledger: Ledger, registry: Registry | BrokenRegistry, now: float
) -> dict[str, Any]:
    """The result of `status --json`."""
    is_broken = isinstance(registry, BrokenRegistry)
    entries = registry.entries if isinstance(registry, Registry) else []
    settings = registry.settings if isinstance(registry, Registry) else ledger.settings()
    active = {entry.name for entry in entries if entry.job and entry.job.enabled}
    rows = [
        row
        for row in ledger.jobs.all()
        if row.name in active or (is_broken and row.state == "active")
    ]
    results = (entry_of(ledger, row.last_result) for row in rows if row.last_result)
    running = ledger.runs.running() + [r for r in ledger.runs.abroad() if r.status == "running"]
    tick = last_tick(home)
    report: dict[str, Any] = {
        "last_tick": None if tick is None else iso(tick, settings.zone),
        "last_tick_age_seconds": None if tick is None else max(0, int(now - tick)),
        "jobs": {
            "total": len(entries),
            "active": len(active),
            "paused": sum(e.is_paused for e in entries),
        },
        "invalid": [str(e.problems[0]) for e in entries if not (e.job or e.is_paused)],
        "running": [entry_of(ledger, run.id) for run in running],
        "held_up": [entry_of(ledger, run.id) for run in ledger.runs.waiting_for(*QUEUE_TROUBLES)],
        "failing": [entry for entry in results if entry and entry["status"] in TROUBLED],
        "overdue": [
            {"job": row.name, "slot": iso(slot, settings.zone)}
            for row in rows
            if (slot := _overdue_slot(ledger, row, now))
        ],
        "outbox": _outbox(ledger, now),
        "spending": _spending(ledger, settings, now),
    }
    attention = [f"The registry is broken: {registry}"] * is_broken + _attention(report, home)
    return {"ok": not attention, "attention": attention, **report}


def _overdue_slot(ledger: Ledger, row: JobRow, now: float) -> int | None:
    """One that no tick has claimed, or that has long waited for room."""
    if row.due_at and now - row.due_at > LATE_AFTER:
        return row.next_slot
    query = """SELECT slot, (attempt = 0 OR attempt = 1 AND reason_code = 'handed_over')
                   AND claimed_at < ?
               FROM runs INDEXED BY runs_live
               WHERE job = ? AND status IN ('queued', 'running') ORDER BY id LIMIT 1"""
    slot, is_stuck = ledger.db.execute(query, (now - _LONG_WAIT, row.id)).fetchone() or (0, False)
    return slot if is_stuck else None


def _outbox(ledger: Ledger, now: float) -> dict[str, int]:
    row = ledger.db.execute(
        """SELECT total(status = 'pending') AS pending, total(status = 'dead') AS dead,
                  total(status = 'pending' AND (held OR queued_at < ?)) AS stuck
           FROM messages WHERE content IS NOT NULL""",
        (now - _LONG_WAIT,),
    ).fetchone()
    return {key: int(count) for key, count in dict(row).items()}


def _spending(ledger: Ledger, settings: Settings, now: float) -> dict[str, Any]:
    today = datetime.fromtimestamp(now, settings.zone).date().isoformat()
    first = f"{today[:8]}01"
    unknown = "SELECT 1 FROM spending WHERE day BETWEEN ? AND ? AND cost_usd IS NULL LIMIT 1"
    return {
        "today_usd": round(ledger.spending.between(today, today)[0], 6),
        "month_usd": round(ledger.spending.between(first, today)[0], 6),
        "daily_budget_usd": settings.daily_budget_usd,
        "monthly_budget_usd": settings.monthly_budget_usd,
        "some_unknown": bool(ledger.db.execute(unknown, (first, today)).fetchone()),
    }


def _attention(report: dict[str, Any], home: Home) -> list[str]:
    age, outbox, lines = report["last_tick_age_seconds"], report["outbox"], []
    if age is None and not home.host_lock.exists():  # A worker's home needs none.
        lines.append("No tick has ever arrived. Run `runner install`.")
    elif age and age > LATE_AFTER:
        lines.append(f"No tick has arrived for {format_duration(age)}. Run `runner doctor`.")
    for number, trouble in (
        (len(report["invalid"]), "invalid"),
        (len(report["failing"]), "failing"),
        (len(report["overdue"]), "overdue"),
    ):
        lines += [f"{number} {'job is' if number == 1 else 'jobs are'} {trouble}."] * bool(number)
    for code, number in Counter(entry["reason_code"] for entry in report["held_up"]).items():
        runs = "run is held up by its queue" if number == 1 else "runs are held up by their queue"
        lines.append(f"{number} {runs}: {QUEUE_TROUBLES[code]}.")
    for trouble in ("dead", "stuck"):
        number = outbox[trouble]
        lines += [f"{number} {'message is' if number == 1 else 'messages are'} {trouble}."] * bool(
            number
        )
    return lines
