"""Reading a job's recent runs."""

import sqlite3

from runner.ledger.connection import Reader

_ENTRIES_READ = 60
_OF_JOB = "runs INDEXED BY runs_of_job WHERE job = ?"


def recent_entries(db: Reader, job_id: int) -> list[sqlite3.Row]:
    """Newest first."""
    query = f"""SELECT id, slot, status, reason, reason_code, silent, output_bytes,
                    finished_at - started_at AS seconds,
                    record_only OR is_past OR overrides IS NOT NULL AS is_special
                FROM {_OF_JOB} ORDER BY id DESC LIMIT {_ENTRIES_READ}"""
    return [row for row in db.query(query, job_id) if not row["is_special"]]


def first_skip_after(db: Reader, job_id: int, run_id: int, since: float) -> int | None:
    query = f"""SELECT slot FROM {_OF_JOB} AND id > ? AND claimed_at >= ? AND status = 'skipped'
                AND reason_code != 'quiet_hours' AND NOT is_past ORDER BY id LIMIT 1"""
    slot: int | None = db.value(query, job_id, run_id, since)
    return slot


def jobs_with_newest_entries(db: Reader, limit: int) -> set[int]:
    query = """SELECT id FROM jobs WHERE state = 'active'
               ORDER BY (SELECT max(id) FROM runs WHERE job = jobs.id) DESC LIMIT ?"""
    return {job_id for (job_id,) in db.query(query, limit)}
