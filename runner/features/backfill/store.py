"""What the ledger knows of a span of slots."""

import sqlite3

from runner.ledger.connection import Reader


def entries_between(db: Reader, job_id: int, first: int, last: int) -> list[sqlite3.Row]:
    """Oldest first. A rehearsal has saved nothing, so whatever came of it is no success."""
    query = """SELECT slot, last_slot, CASE WHEN record_only THEN 'rehearsed'
                   WHEN reason_code = 'unchanged' THEN 'ok' ELSE status END AS state,
                   status = 'ok' AND NOT silent AND NOT record_only AS had_output
               FROM runs INDEXED BY runs_of_job
               WHERE job = ? AND last_slot >= ? AND slot <= ? ORDER BY id"""
    return db.query(query, job_id, first, last).fetchall()
