"""The statements with which retention deletes old rows."""

import sqlite3
from contextlib import suppress

from runner.base.times import DAY
from runner.ledger.connection import Reader, Writer

NEWEST_RUNS_KEPT = 10

_DELETE_OLDEST = f"""
    DELETE FROM runs WHERE id IN (
        SELECT old.id FROM runs AS old INDEXED BY runs_finished CROSS JOIN jobs ON jobs.id = old.job
        WHERE old.finished_at < :finished_before
            AND NOT EXISTS (SELECT 1 FROM messages WHERE run = old.id AND content IS NOT NULL)
            AND old.id NOT IN (
                SELECT upstream FROM runs WHERE status = 'queued' AND upstream IS NOT NULL)
            AND (jobs.removed_at < :expiry OR old.id IS NOT jobs.last_output
                AND old.id IS NOT jobs.last_result AND old.id < (
                SELECT id FROM runs WHERE job = old.job
                ORDER BY id DESC LIMIT 1 OFFSET {NEWEST_RUNS_KEPT - 1}))
        ORDER BY old.finished_at LIMIT :batch)"""


def delete_oldest_runs(tx: Writer, finished_before: float, expiry: float, batch: int) -> int:
    """Spares the runs that are still needed, unless their job was removed before `expiry`."""
    values = {"finished_before": finished_before, "expiry": expiry, "batch": batch}
    return tx.execute(_DELETE_OLDEST, **values).rowcount


def delete_leftovers(tx: Writer, expiry: float) -> None:
    sent_by_hand = "run IS NULL AND content IS NULL AND queued_at < ?"
    tx.execute(f"DELETE FROM messages WHERE {sent_by_hand}", expiry)
    # A paused or invalid job is offered no events, so its keys only look old.
    tx.execute(
        """DELETE FROM event_keys
           WHERE offered_at < ? AND job IN (SELECT id FROM jobs WHERE state = 'active')""",
        expiry - DAY,
    )
    for (job_id,) in tx.query("SELECT id FROM jobs WHERE removed_at < ?", expiry).fetchall():
        with suppress(sqlite3.IntegrityError):  # Another table still refers to the job.
            tx.execute("DELETE FROM jobs WHERE id = ?", job_id)


def megabytes(db: Reader) -> float:
    query = """SELECT (page_count - freelist_count) * page_size
               FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
    return float(db.value(query)) / (1 << 20)
