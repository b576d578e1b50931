"""The outbox's tables. The messages of one target and lane leave in the order that they came."""

import os
import sqlite3
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

import msgspec

from runner.base.placeholders import expand
from runner.base.times import zone_named
from runner.ledger.connection import Reader, Writer
from runner.model.job import LOCAL
from runner.model.message import Content, PendingMessage

_URGENT = "!"  # This lane is served first.
_FIRST_OF_EACH_LANE = """SELECT target, max(not_before, release_at) FROM messages WHERE id IN (
    SELECT min(id) FROM messages WHERE status = 'pending' GROUP BY target, lane)"""


class Messages:
    def __init__(self, db: Reader) -> None:
        self._db = db

    def due_targets(self, now: float) -> list[str]:
        firsts = self._db.query(_FIRST_OF_EACH_LANE)
        return list(dict.fromkeys(target for target, not_before in firsts if not_before <= now))

    def next_attempt(self) -> float | None:
        firsts = self._db.query(_FIRST_OF_EACH_LANE)
        return min((not_before for _, not_before in firsts), default=None)

    def next_for(self, target: str, now: float) -> PendingMessage | None:
        due = [row for row in self._first_of_each_lane(target) if row["not_before"] <= now]
        if not due:
            return None
        first = min(due, key=lambda row: (row["lane"] != _URGENT, row["id"]))
        row = self._db.query("SELECT * FROM messages WHERE id = ?", first["id"]).fetchone()
        if not row or row["status"] != "pending":  # It has just been sent or dropped.
            return self.next_for(target, now)
        decoded = {key: msgspec.json.decode(row[key] or b"null") for key in ("content", "parts")}
        return msgspec.convert(dict(row) | decoded, PendingMessage)

    def has_failing_lane(self, target: str) -> bool:
        return any(row["error"] for row in self._first_of_each_lane(target))

    def _first_of_each_lane(self, target: str) -> Iterator[sqlite3.Row]:
        """It steps from lane to lane in the index, so a long backlog costs nothing."""
        query = """SELECT id, lane, max(not_before, release_at) AS not_before, error
                   FROM messages INDEXED BY messages_pending
                   WHERE status = 'pending' AND target = ? AND lane >= ?
                   ORDER BY lane, id LIMIT 1"""
        lane = ""
        while row := self._db.query(query, target, lane).fetchone():
            yield row
            lane = f"{row['lane']}\1"

    def waiting_since(self, target: str, time: float) -> Iterator[Content]:
        query = """SELECT content FROM messages WHERE status = 'pending' AND target = ?
                       AND max(queued_at, release_at) <= ? ORDER BY id"""
        rows = self._db.query(query, target, time)
        return (msgspec.json.decode(content, type=Content) for (content,) in rows)

    def files(self, message_id: int) -> list[tuple[str, bytes]]:
        query = "SELECT name, data FROM attachments WHERE message = ? ORDER BY rowid"
        return self._db.query(query, message_id).fetchall()

    def undelivered(self, limit: int | None = None, offset: int = 0) -> list[sqlite3.Row]:
        return self._db.query(
            """SELECT id, run, target, status, attempts, error, queued_at, parts_sent,
                      max(not_before, release_at) AS not_before, release_at,
                      json_array_length(CAST(parts AS TEXT)) AS parts,
                      json_extract(CAST(content AS TEXT), '$.job') AS job,
                      substr(json_extract(CAST(content AS TEXT), '$.text'), 1, 200) AS preview
               FROM messages WHERE content IS NOT NULL ORDER BY id LIMIT ? OFFSET ?""",
            *(limit or -1, offset),
        ).fetchall()

    def counts(self, stuck_before: float) -> dict[str, int]:
        """How many are pending, dead and stuck. The stuck are also pending."""
        row = self._db.query(
            """SELECT total(status = 'pending') AS pending, total(status = 'dead') AS dead,
                      total(status = 'pending' AND (held OR max(queued_at, release_at) < ?))
                          AS stuck
               FROM messages WHERE content IS NOT NULL""",
            stuck_before,
        ).fetchone()
        return {key: int(count) for key, count in dict(row).items()}

    def newest_dead_by_job(self) -> dict[str, sqlite3.Row]:
        """A message that belongs to no run, such as a question, goes by the job that it names."""
        query = """SELECT messages.id, error, coalesce(name, iif(json_valid(CAST(content AS TEXT)),
                       json_extract(CAST(content AS TEXT), '$.job'), NULL)) AS job
                   FROM messages LEFT JOIN runs ON runs.id = run LEFT JOIN jobs ON jobs.id = job
                   WHERE content IS NOT NULL AND messages.status = 'dead' ORDER BY messages.id"""
        return {row["job"]: row for row in self._db.query(query)}

    def state(self, message_id: int) -> sqlite3.Row:
        query = "SELECT id, target, status, attempts, error FROM messages WHERE id = ?"
        row: sqlite3.Row = self._db.query(query, message_id).fetchone()
        return row

    def release_time(self, run_id: int) -> float:
        query = "SELECT max(release_at) FROM messages WHERE run = ? AND status = 'pending'"
        return float(self._db.value(query, run_id) or 0)

    def of_run(self, run_id: int) -> list[sqlite3.Row]:
        query = "SELECT target, status, attempts, error FROM messages WHERE run = ? ORDER BY id"
        return self._db.query(query, run_id).fetchall()


class MessageWriter(Messages):
    def __init__(self, tx: Writer) -> None:
        super().__init__(tx)
        self._tx = tx

    def queue(
        self,
        run_id: int | None,
        target: str,
        content: Content,
        now: float,
        files: Mapping[str, bytes] | None = None,
        *,
        urgent: bool = False,
        release_at: float | None = None,
    ) -> int:
        """An `urgent` message does not wait for the target's others.

        Nor do those wait for one that has a `release_at`, unless they are of the same job.
        """
        lane = _URGENT if urgent else _lane(target, content)
        lane += f"#{content.job}" * bool(release_at)
        is_local = target == LOCAL  # That target is the ledger, so the message has arrived.
        state = ("sent", 1, None) if is_local else ("pending", 0, msgspec.json.encode(content))
        [message_id] = self._tx.execute(
            """INSERT INTO messages
                   (key, run, target, lane, queued_at, release_at, status, attempts, content)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id""",
            *(os.urandom(8).hex(), run_id, target, lane, now, release_at or 0, *state),
        ).fetchone()
        if files and not is_local:
            rows = [(message_id, *file) for file in files.items()]
            self._tx.execute_many("INSERT INTO attachments VALUES (?, ?, ?)", rows)
        return int(message_id)

    def keep_parts(self, message: PendingMessage, parts: list[Any]) -> None:
        self._update(message, "parts = ?", msgspec.json.encode(parts))

    def mark_sending(self, message: PendingMessage) -> None:
        """Until the outcome is recorded, the part counts as one that may have arrived."""
        self._tx.count_step()
        self._update(message, "unconfirmed = ?", message.unconfirmed + 1)

    def mark_part_sent(self, message: PendingMessage) -> None:
        self._update(message, "parts_sent = parts_sent + 1, failures = 0, unconfirmed = 0")

    def mark_sent(self, message: PendingMessage) -> None:
        if self._update(message, "status = 'sent', attempts = attempts + 1, error = NULL"):
            self._forget_content(message.id)

    def mark_failed(
        self, message: PendingMessage, error: str, retry_at: float | None, unconfirmed: float
    ) -> None:
        changes = """status = ?, error = ?, not_before = ?, attempts = attempts + 1,
                     failures = failures + 1, unconfirmed = ?, held = false"""
        status = "dead" if retry_at is None else "pending"
        self._update(
            message, changes, status, error, retry_at or 0, message.unconfirmed + unconfirmed
        )

    def mark_unsendable(self, message: PendingMessage, error: str, until: float) -> None:
        """Sending was not attempted, because the home lacks a token or a plugin."""
        changes = "error = ?, not_before = ?, held = true, unconfirmed = ?"
        self._update(message, changes, error, until, message.unconfirmed)

    def retry_unsendable(self) -> None:
        self._tx.execute("UPDATE messages SET not_before = 0 WHERE status = 'pending' AND held")

    def stop_waiting(self) -> None:
        self._tx.execute("UPDATE messages SET not_before = 0 WHERE status = 'pending'")

    def retry(self, message_id: int, target: str) -> None:
        """For its own target it resumes at the part that failed; for another it starts over."""
        self._tx.execute(
            """UPDATE messages SET status = 'pending', not_before = 0, release_at = 0,
                   failures = 0, unconfirmed = 0,
                   parts = iif(target = :target AND parts_sent, parts, NULL),
                   parts_sent = iif(target = :target, parts_sent, 0), target = :target
               WHERE id = :id""",
            id=message_id,
            target=target,
        )
        ahead = "UPDATE messages SET not_before = 0 WHERE status = 'pending' AND target = ?"
        self._tx.execute(ahead, target)

    def drop(self, message_id: int) -> None:
        query = "UPDATE messages SET status = 'dead', error = 'dropped by hand' WHERE id = ?"
        self._tx.execute(query, message_id)
        self._forget_content(message_id)

    def _update(self, message: PendingMessage, changes: str, *values: object) -> bool:
        """Changes nothing if the message was dropped or redirected while it was being sent."""
        query = f"UPDATE messages SET {changes} WHERE id = ? AND target = ? AND status = 'pending'"
        return bool(self._tx.execute(query, *values, message.id, message.target).rowcount)

    def _forget_content(self, message_id: int) -> None:
        query = "UPDATE messages SET content = NULL, parts = NULL WHERE id = ?"
        self._tx.execute(query, message_id)
        self._tx.execute("DELETE FROM attachments WHERE message = ?", message_id)


def _lane(target: str, content: Content) -> str:
    """A target with a placeholder such as `{job}` stands for many places, each with its lane."""
    place = expand(
        target, content.job, datetime.fromtimestamp(content.slot, zone_named(content.timezone))
    )
    return "" if place == target else place
