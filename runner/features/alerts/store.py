"""The `incidents` and `notices` tables, and what alerts need to know about runs."""

import sqlite3
from collections.abc import Iterable

import msgspec

from runner.ledger.connection import Reader, Writer


class Incident(msgspec.Struct):
    subject: str
    targets: list[str]  # Those who were told are the ones who hear of the recovery.
    opened_at: float
    last_seen: float
    in_a_row: int = 1
    count: int = 1
    reminders: int = 0
    closed_at: float | None = None
    victims: list[int] = []  # The jobs that a shared cause has stopped.
    snoozed: "list[Notice]" = []  # These go out if it is still open when its job's snooze ends.


class Notice(msgspec.Struct):
    """An alert that waits a moment for others, to be sent with them as one message."""

    target: str
    kind: str  # alert, reminder or recovery
    line: str
    detail: str
    raised_at: float
    job: str | None = None
    run: int | None = None  # The run that has failed.


def incident(db: Reader, key: str) -> Incident | None:
    state = db.value("SELECT state FROM incidents WHERE key = ?", key)
    return msgspec.json.decode(state, type=Incident) if state else None


def incident_keys(db: Reader, prefix: str) -> list[str]:
    return [key for (key,) in db.query("SELECT key FROM incidents WHERE key GLOB ?", f"{prefix}*")]


def save_incident(tx: Writer, key: str, state: Incident) -> None:
    tx.execute("REPLACE INTO incidents VALUES (?, ?)", key, msgspec.json.encode(state))


def delete_incident(tx: Writer, key: str) -> None:
    tx.execute("DELETE FROM incidents WHERE key = ?", key)


def notices(db: Reader) -> list[Notice]:
    query = "SELECT target, kind, line, detail, raised_at, job, run FROM notices ORDER BY id"
    return [Notice(*row) for row in db.query(query)]


def has_notices(db: Reader) -> bool:
    return bool(db.value("SELECT 1 FROM notices LIMIT 1"))


def add_notices(tx: Writer, new: Iterable[Notice]) -> None:
    query = """INSERT INTO notices (target, kind, line, detail, raised_at, job, run)
               VALUES (?, ?, ?, ?, ?, ?, ?)"""
    tx.execute_many(query, map(msgspec.structs.astuple, new))


def delete_notices(tx: Writer) -> None:
    tx.execute("DELETE FROM notices")


def missed_slots(db: Reader, run_ids: list[int]) -> list[sqlite3.Row]:
    """For each job: its id, the number of these slots that it missed, and the first of them.

    Slots that a newer one superseded do not count if that one runs.
    """
    return db.query(
        """SELECT job, sum(slots * (status = 'missed')) AS missed, min(slot) FROM runs
           WHERE id BETWEEN ? AND ? GROUP BY job
           HAVING missed AND (max(reason_code IS 'too_late') OR NOT max(status = 'queued'))""",
        min(run_ids),
        max(run_ids),
    ).fetchall()
