"""The `messages` table: the outbox. Each target's messages leave in the order that they came."""

import sqlite3

import msgspec

from runner.registry.model import LOCAL


class Content(msgspec.Struct, omit_defaults=True):
    """All that sending needs, so that a message outlives changes to its job."""

    text: str
    job: str
    slot: int
    timezone: str


class Pending(msgspec.Struct):
    id: int
    target: str
    attempts: int
    content: Content


_HEADS = """SELECT target, not_before FROM messages WHERE id IN (
                SELECT min(id) FROM messages WHERE status = 'pending' GROUP BY target)"""


class Messages:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def queue(self, run_id: int, target: str, content: Content, now: float) -> None:
        # `local` means the ledger, so it has arrived.
        state = (
            ("sent", 1, None) if target == LOCAL else ("pending", 0, msgspec.json.encode(content))
        )
        self._db.execute(
            """INSERT INTO messages (run, target, queued_at, status, attempts, content)
               VALUES (?, ?, ?, ?, ?, ?)""",
            (run_id, target, now, *state),
        )

    def due_targets(self, now: float) -> list[str]:
        return [target for target, not_before in self._db.execute(_HEADS) if not_before <= now]

    def next_attempt(self) -> float | None:
        return min((not_before for _, not_before in self._db.execute(_HEADS)), default=None)

    def next_for(self, target: str, now: float) -> Pending | None:
        row = self._db.execute(
            """SELECT id, attempts, content, not_before FROM messages
               WHERE status = 'pending' AND target = ? ORDER BY id LIMIT 1""",
            (target,),
        ).fetchone()
        if not row or row["not_before"] > now:
            return None
        content = msgspec.json.decode(row["content"], type=Content)
        return Pending(row["id"], target, row["attempts"], content)

    def mark_sent(self, message_id: int) -> None:
        self._db.execute(
            """UPDATE messages SET status = 'sent', attempts = attempts + 1, error = NULL,
                   content = NULL
               WHERE id = ?""",
            (message_id,),
        )

    def mark_failed(self, message_id: int, error: str, retry_at: float | None) -> None:
        self._db.execute(
            """UPDATE messages SET status = ?, attempts = attempts + 1, error = ?, not_before = ?
               WHERE id = ?""",
            ("dead" if retry_at is None else "pending", error, retry_at or 0, message_id),
        )

    def stop_waiting(self) -> None:
        self._db.execute("UPDATE messages SET not_before = 0 WHERE status = 'pending'")
