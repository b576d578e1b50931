"""The outbox's tables. Each target's messages leave in the order that they came."""

import os
import sqlite3
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from runner.ledger.connection import Reader, Writer
from runner.model.job import LOCAL
from runner.model.message import Content, PendingMessage

_FIRST_OF_EACH_TARGET = """SELECT target, not_before FROM messages WHERE id IN (
    SELECT min(id) FROM messages WHERE status = 'pending' GROUP BY target)"""


class Messages:
    def __init__(self, db: Reader) -> None:
        self._db = db

    def due_targets(self, now: float) -> list[str]:
        firsts = self._db.query(_FIRST_OF_EACH_TARGET)
        return [target for target, not_before in firsts if not_before <= now]

    def next_attempt(self) -> float | None:
        firsts = self._db.query(_FIRST_OF_EACH_TARGET)
        return min((not_before for _, not_before in firsts), default=None)

    def next_for(self, target: str, now: float) -> PendingMessage | None:
        row = self._db.query(
            "SELECT * FROM messages WHERE status = 'pending' AND target = ? ORDER BY id LIMIT 1",
            target,
        ).fetchone()
        if not row or row["not_before"] > now:
            return None
        decoded = {key: msgspec.json.decode(row[key] or b"null") for key in ("content", "parts")}
        return msgspec.convert(dict(row) | decoded, PendingMessage)

    def waiting_since(self, target: str, time: float) -> Iterator[Content]:
        query = """SELECT content FROM messages
                   WHERE status = 'pending' AND target = ? AND queued_at <= ? ORDER BY id"""
        rows = self._db.query(query, target, time)
        return (msgspec.json.decode(content, type=Content) for (content,) in rows)

    def files(self, message_id: int) -> list[tuple[str, bytes]]:
        query = "SELECT name, data FROM attachments WHERE message = ? ORDER BY rowid"
        return self._db.query(query, message_id).fetchall()

    def undelivered(self) -> list[sqlite3.Row]:
        return self._db.query(
            """SELECT id, run, target, status, attempts, error, queued_at, not_before, parts_sent,
                      json_array_length(CAST(parts AS TEXT)) AS parts,
                      json_extract(CAST(content AS TEXT), '$.job') AS job,
                      substr(json_extract(CAST(content AS TEXT), '$.text'), 1, 200) AS preview
               FROM messages WHERE content IS NOT NULL ORDER BY id"""
        ).fetchall()

    def counts(self, stuck_before: float) -> dict[str, int]:
        """How many are pending, dead and stuck. The stuck are also pending."""
        row = self._db.query(
            """SELECT total(status = 'pending') AS pending, total(status = 'dead') AS dead,
                      total(status = 'pending' AND (held OR queued_at < ?)) AS stuck
               FROM messages WHERE content IS NOT NULL""",
            stuck_before,
        ).fetchone()
        return {key: int(count) for key, count in dict(row).items()}

    def state(self, message_id: int) -> sqlite3.Row:
        query = "SELECT id, target, status, attempts, error FROM messages WHERE id = ?"
        row: sqlite3.Row = self._db.query(query, message_id).fetchone()
        return row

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
    ) -> int:
        is_local = target == LOCAL  # That target is the ledger, so the message has arrived.
        state = ("sent", 1, None) if is_local else ("pending", 0, msgspec.json.encode(content))
        [message_id] = self._tx.execute(
            """INSERT INTO messages (key, run, target, queued_at, status, attempts, content)
               VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id""",
            *(os.urandom(8).hex(), run_id, target, now, *state),
        ).fetchone()
        if files and not is_local:
            rows = [(message_id, *file) for file in files.items()]
            self._tx.execute_many("INSERT INTO attachments VALUES (?, ?, ?)", rows)
        return int(message_id)

    def keep_parts(self, message: PendingMessage, parts: list[Any]) -> None:
        self._update(message, "parts = ?", msgspec.json.encode(parts))

    def mark_part_sent(self, message: PendingMessage) -> None:
        self._update(message, "parts_sent = parts_sent + 1, failures = 0, unconfirmed = 0")

    def mark_sent(self, message: PendingMessage) -> None:
        if self._update(message, "status = 'sent', attempts = attempts + 1, error = NULL"):
            self._forget_content(message.id)

    def mark_failed(
        self, message: PendingMessage, error: str, retry_at: float | None, unconfirmed: float
    ) -> None:
        changes = """status = ?, error = ?, not_before = ?, attempts = attempts + 1,
                     failures = failures + 1, unconfirmed = unconfirmed + ?, held = false"""
        status = "dead" if retry_at is None else "pending"
        self._update(message, changes, status, error, retry_at or 0, unconfirmed)

    def mark_unsendable(self, message: PendingMessage, error: str, until: float) -> None:
        """Sending was not attempted, because the home lacks a token or a plugin."""
        self._update(message, "error = ?, not_before = ?, held = true", error, until)

    def retry_unsendable(self) -> None:
        self._tx.execute("UPDATE messages SET not_before = 0 WHERE status = 'pending' AND held")

    def stop_waiting(self) -> None:
        self._tx.execute("UPDATE messages SET not_before = 0 WHERE status = 'pending'")

    def retry(self, message_id: int, target: str) -> None:
        """For its own target it resumes at the part that failed; for another it starts over."""
        self._tx.execute(
            """UPDATE messages SET status = 'pending', not_before = 0,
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
