"""The tables `digest_sources` and `digest_items`."""

import sqlite3
from collections.abc import Iterable

from runner.ledger.connection import Reader, Writer


def has_sources(db: Reader) -> bool:
    return bool(db.value("SELECT 1 FROM digest_sources UNION ALL SELECT 1 FROM digest_items"))


def set_sources(tx: Writer, pairs: Iterable[tuple[int, int]], digests: list[int]) -> None:
    """Each pair is a source and its digest. What waits for any other job is dropped."""
    tx.execute("DELETE FROM digest_sources")
    tx.execute_many("INSERT INTO digest_sources VALUES (?, ?)", pairs)
    tx.execute(f"DELETE FROM digest_items WHERE job NOT IN ({', '.join(map(str, digests))})")


def add_item(tx: Writer, source_id: int, at: float, text: str) -> None:
    query = """INSERT INTO digest_items (job, source, at, text)
               SELECT job, name, ?, ? FROM digest_sources CROSS JOIN jobs ON jobs.id = source
               WHERE source = ?"""
    tx.execute(query, at, text, source_id)


def items(db: Reader, job_id: int) -> sqlite3.Cursor:
    query = "SELECT id, source, at, text FROM digest_items WHERE job = ? ORDER BY id"
    return db.query(query, job_id)


def backlog(db: Reader, job_id: int) -> tuple[int, float | None]:
    """The number of items that wait, and the time of the oldest."""
    query = "SELECT count(*), min(at) FROM digest_items WHERE job = ?"
    return tuple(db.query(query, job_id).fetchone())


def delete_through(tx: Writer, job_id: int, item_id: int) -> None:
    tx.execute("DELETE FROM digest_items WHERE job = ? AND id <= ?", job_id, item_id)
