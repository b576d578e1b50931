"""Runs as users see them: the entries of `history --json`."""

import sqlite3
from collections.abc import Sequence
from typing import Any

from runner.ledger.database import Ledger
from runner.secrets import hide_credentials
from runner.times import iso, zone_named

STATUSES = (
    *("queued", "running", "ok", "failed", "timeout"),
    *("interrupted", "cancelled", "skipped", "missed"),
)


def history(
    ledger: Ledger,
    *,
    job_id: int | None = None,
    job_ids: Sequence[int] | None = None,
    since: float | None = None,
    until: float | None = None,
    ids: range | None = None,
    started: bool = False,
    statuses: Sequence[str] = (),
    limit: int | None = None,
) -> list[dict[str, Any]]:
    """Newest first."""
    conditions = ["true"]
    if job_id is not None:
        conditions.append(f"job = {job_id:d}")
    if job_ids is not None:
        conditions.append(f"job IN ({', '.join(map(str, job_ids))})")
    if since is not None:
        conditions.append(f"last_slot >= {since:f}")
    if until is not None:
        conditions.append(f"slot < {until:f}")
    if ids is not None:
        conditions.append(f"runs.id >= {ids.start:d} AND runs.id < {ids.stop:d}")
    if started:
        conditions.append("attempt > 0")
    if statuses:
        conditions.append(f"status IN ({', '.join('?' * len(statuses))})")
    rows = ledger.db.execute(
        f"""SELECT runs.*, name, timezone FROM runs CROSS JOIN jobs ON jobs.id = job
            WHERE {" AND ".join(conditions)} ORDER BY runs.id DESC LIMIT ?""",
        (*statuses, limit or -1),
    )
    return [_entry(ledger, row) for row in rows.fetchall()]


def entry_of(ledger: Ledger, run_id: int) -> dict[str, Any] | None:
    return next(iter(history(ledger, ids=range(run_id, run_id + 1))), None)


def _entry(ledger: Ledger, row: sqlite3.Row) -> dict[str, Any]:
    zone = zone_named(row["timezone"])

    def time(column: str) -> str | None:
        return None if row[column] is None else iso(row[column], zone)

    deliveries = ledger.db.execute(
        "SELECT target, status, attempts, error FROM messages WHERE run = ? ORDER BY id",
        (row["id"],),
    )
    return {
        "id": row["id"],
        "job": row["name"],
        "slot": time("slot"),
        "last_slot": time("last_slot"),
        "slots": row["slots"],
        "trigger": row["trigger"],
        "attempt": row["attempt"],
        "status": row["status"],
        "reason": row["reason"],
        "reason_code": row["reason_code"],
        "silent": bool(row["silent"]),
        "started_at": time("started_at"),
        "finished_at": time("finished_at"),
        "exit_code": row["exit_code"],
        "queue": row["queue"],
        "host": row["host"],
        "usage": ledger.spending.usage(row["id"]),
        "deliveries": list(map(shown_delivery, deliveries)),
    }


def shown_delivery(row: sqlite3.Row) -> dict[str, Any]:
    return dict(row) | {"target": hide_credentials(row["target"])}
