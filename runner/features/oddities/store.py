"""Reading a job's recent runs."""

import sqlite3
from typing import Any

from runner.ledger.connection import Reader

_ENTRIES_READ = 60
_OF_JOB = "runs INDEXED BY runs_of_job WHERE job = ?1"
_RECENT = f"""{_OF_JOB} AND NOT (record_only OR is_past OR overrides IS NOT NULL) AND id >= (
    SELECT min(id) FROM (SELECT id FROM {_OF_JOB} ORDER BY id DESC LIMIT {_ENTRIES_READ}))"""


def successes_like_the_last(db: Reader, job_id: int) -> list[tuple[Any, ...]]:
    """Three columns, newest first: ids, seconds and bytes. No columns if there is no success.

    A silent run is compared with silent ones, since a job with news has more to do.
    """
    successes = f"{_RECENT} AND status = 'ok'"
    query = f"""SELECT id, finished_at - started_at, output_bytes FROM {successes}
                AND silent = (SELECT silent FROM {successes} ORDER BY id DESC) ORDER BY id DESC"""
    return list(zip(*db.query(query, job_id), strict=True))


def last_skip_after(db: Reader, job_id: int, run_id: int) -> sqlite3.Row | None:
    query = f"""SELECT slot, reason FROM {_RECENT} AND id > ?2 AND status = 'skipped'
                AND reason_code IS NOT 'quiet_hours' ORDER BY id DESC LIMIT 1"""
    return next(iter(db.query(query, job_id, run_id)), None)


def first_skip_after(db: Reader, job_id: int, run_id: int, since: float) -> int | None:
    query = f"""SELECT slot FROM {_OF_JOB} AND id > ?2 AND claimed_at >= ?3 AND status = 'skipped'
                AND reason_code != 'quiet_hours' AND NOT is_past ORDER BY id LIMIT 1"""
    slot: int | None = db.value(query, job_id, run_id, since)
    return slot


def jobs_with_newest_entries(db: Reader, limit: int) -> set[int]:
    query = """SELECT id FROM jobs WHERE state = 'active'
               ORDER BY (SELECT max(id) FROM runs WHERE job = jobs.id) DESC LIMIT ?"""
    return {job_id for (job_id,) in db.query(query, limit)}
