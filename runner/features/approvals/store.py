"""The `questions` table."""

from typing import Any

import msgspec

from runner.ledger.connection import Reader, Writer
from runner.plugins.context import Input

APPROVED, DENIED, EXPIRED, WITHDRAWN = "approved", "denied", "expired", "withdrawn"


class Question(msgspec.Struct):
    run: int
    before: str
    covers: str  # A digest of all that was shown, and of the job's files.
    files: dict[str, str]  # For each of those files, its state when it was last read.
    text: str
    targets: tuple[str, ...]
    asked_at: float
    expires_at: float
    inputs: list[Input] = []  # The outputs of other jobs that it shows.
    sent_at: float = 0  # By the real clock, as a chat service's times are.
    id: int = 0
    receipts: list[tuple[str, Any]] = []  # Each with its target.
    decision: str | None = None
    by: str | None = None
    via: str | None = None
    decided_at: float | None = None
    reason: str | None = None


def _select(db: Reader, clauses: str, *values: object) -> list[Question]:
    rows = db.query(f"SELECT state FROM questions WHERE {clauses}", *values)
    return [msgspec.json.decode(state, type=Question) for (state,) in rows]


def latest_of(db: Reader, run_id: int) -> Question | None:
    return next(iter(_select(db, "run = ? ORDER BY id DESC LIMIT 1", run_id)), None)


def by_id(db: Reader, question_id: int) -> Question | None:
    return next(iter(_select(db, "id = ?", question_id)), None)


def all_open(db: Reader) -> list[Question]:
    return _select(db, "is_open ORDER BY id")


def add(tx: Writer, question: Question) -> None:
    query = "INSERT INTO questions (run, is_open, state) VALUES (?, true, '') RETURNING id"
    [[question.id]] = tx.execute(query, question.run)
    save(tx, question)


def save(tx: Writer, question: Question) -> None:
    query = "UPDATE questions SET is_open = ?, state = ? WHERE id = ?"
    tx.execute(query, not question.decision, msgspec.json.encode(question), question.id)
