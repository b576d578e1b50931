"""Runs as users and observers see them: the entries of `history --json`."""

import sqlite3
from typing import Any

import msgspec

from runner.base.text import without_terminal_codes
from runner.base.times import iso, zone_named
from runner.engine.hooks import features
from runner.ledger.database import Ledger
from runner.ledger.history import find_runs
from runner.model.run import Reason
from runner.secrets import hide_credentials


def history(ledger: Ledger, **filters: Any) -> list[dict[str, Any]]:
    """Newest first. The filters are those of `find_runs`."""
    return [_entry(ledger, row) for row in find_runs(ledger, **filters)]


def entry_of(ledger: Ledger, run_id: int) -> dict[str, Any] | None:
    return next(iter(history(ledger, ids=range(run_id, run_id + 1))), None)


def _entry(ledger: Ledger, row: sqlite3.Row) -> dict[str, Any]:
    zone = zone_named(row["timezone"])

    def time(column: str) -> str | None:
        return None if row[column] is None else iso(row[column], zone)

    entry = {
        "id": row["id"],
        "job": row["name"],
        "slot": time("slot"),
        "last_slot": time("last_slot"),
        "slots": row["slots"],
        "trigger": row["trigger"],
        "attempt": row["attempt"],
        "status": row["status"],
        "reason": row["reason"] and without_terminal_codes(row["reason"]),
        "reason_code": row["reason_code"],
        "silent": bool(row["silent"]),
        "started_at": time("started_at"),
        "finished_at": time("finished_at"),
        "retry_at": time("not_before") if row["reason_code"] == Reason.RETRY else None,
        "exit_code": row["exit_code"],
        "queue": row["queue"],
        "host": row["host"],
        "rehearsal": bool(row["record_only"]),
        "past": bool(row["is_past"]),
        "overrides": row["overrides"] and msgspec.json.decode(row["overrides"]),
    }
    for feature in features():
        entry |= feature.describe_run(ledger, row["id"])
    return entry | {"deliveries": list(map(shown_delivery, ledger.messages.of_run(row["id"])))}


def shown_delivery(row: sqlite3.Row) -> dict[str, Any]:
    return dict(row) | {"target": hide_credentials(row["target"])}
