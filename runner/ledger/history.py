"""Searching past runs, for the views."""

import sqlite3
from collections.abc import Sequence

from runner.ledger.connection import Reader


def find_runs(
    db: Reader,
    *,
    job_ids: Sequence[int] | None = None,
    since: float | None = None,
    until: float | None = None,
    ids: range | None = None,
    started: bool = False,
    with_event: bool = False,
    statuses: Sequence[str] = (),
    limit: int | None = None,
) -> list[sqlite3.Row]:
    """Newest first, each with its job's `name` and `timezone`."""
    conditions = ["true"]
    if job_ids is not None:
        conditions.append(f"job IN ({', '.join(map(str, job_ids))})")
    if since is not None:
        conditions.append(f"last_slot >= {since:f}")
    if until is not None:
        conditions.append(f"slot < {until:f}")
    if ids is not None:
        conditions.append(f"runs.id >= {ids.start:d} AND runs.id < {ids.stop:d}")
    if started:
        conditions.append("attempt > 0")
    if with_event:
        conditions.append("upstream IS NULL AND runs.id IN (SELECT run FROM payloads)")
    if statuses:
        conditions.append(f"status IN ({', '.join('?' * len(statuses))})")
    return db.query(
        f"""SELECT runs.*, name, timezone FROM runs CROSS JOIN jobs ON jobs.id = job
            WHERE {" AND ".join(conditions)} ORDER BY runs.id DESC LIMIT ?""",
        *(*statuses, limit or -1),
    ).fetchall()


def last_results(db: Reader, statuses: Sequence[str]) -> set[int]:
    """The runs that have one of these statuses, and are their job's last result."""
    query = f"""SELECT runs.id FROM jobs CROSS JOIN runs ON runs.id = last_result
                WHERE status IN ({", ".join("?" * len(statuses))})"""
    return {run_id for (run_id,) in db.query(query, *statuses)}


def last_started(db: Reader) -> dict[int, sqlite3.Row]:
    """By the job's id."""
    query = """SELECT job, runs.id, status, started_at, finished_at,
                   iif(reason_code = 'retry', not_before, NULL) AS retry_at
               FROM jobs CROSS JOIN runs
               ON runs.id = (SELECT id FROM runs WHERE job = jobs.id AND attempt > 0
                             ORDER BY id DESC LIMIT 1)"""
    return {row["job"]: row for row in db.query(query)}


def recent_outcomes(db: Reader, job_name: str, limit: int) -> list[sqlite3.Row]:
    query = """SELECT id, status, silent, max(0, finished_at - started_at) AS seconds FROM runs
               WHERE job = (SELECT id FROM jobs WHERE name = ?) ORDER BY id DESC LIMIT ?"""
    return db.query(query, job_name, limit).fetchall()


def last_failure(db: Reader, job_id: int) -> int | None:
    query = """SELECT max(id) FROM runs INDEXED BY runs_failed
               WHERE job = ? AND status IN ('failed', 'timeout', 'interrupted', 'missed')"""
    run_id: int | None = db.value(query, job_id)
    return run_id


def outcomes_by_slot(db: Reader, job_id: int, start: int, step: int) -> list[sqlite3.Row]:
    """For each `step` from `start` and each status, the number of `runs` and the newest `id`.

    An entry that stands for several slots has a row to itself.
    """
    return db.query(
        """SELECT max(id) AS id, status, slot, last_slot, count(*) AS runs
           FROM runs INDEXED BY runs_of_job
           WHERE job = :job AND last_slot >= :start AND id > coalesce((
               SELECT id FROM runs INDEXED BY runs_of_job
               WHERE job = :job AND claimed_at < :start ORDER BY id DESC LIMIT 1), 0)
           GROUP BY (slot - :start) / :step, status, iif(slots > 1, id, 0)""",
        job=job_id,
        start=start,
        step=step,
    ).fetchall()


def outcomes_by_hour(db: Reader, start: float, hours: int) -> list[sqlite3.Row]:
    """Rows of a job's name, an hour counted from `start`, a status, and a number of slots."""
    return db.query(
        """SELECT name, min(CAST((finished_at - :start) / 3600 AS INTEGER), :hours - 1),
               status, sum(slots)
           FROM runs INDEXED BY runs_finished CROSS JOIN jobs ON jobs.id = job
           WHERE finished_at BETWEEN :start AND :start + :hours * 3600 AND state != 'removed'
           GROUP BY job, 2, 3""",
        start=start,
        hours=hours,
    ).fetchall()


def last_scheduled(db: Reader, job_id: int, latest_slot: float) -> sqlite3.Row | None:
    """The `id` and `last_slot` of the last scheduled entry that begins by `latest_slot`."""
    query = """SELECT id, last_slot FROM runs INDEXED BY runs_once
               WHERE job = ? AND trigger = 'schedule' AND slot <= ? ORDER BY slot DESC LIMIT 1"""
    row: sqlite3.Row | None = db.query(query, job_id, latest_slot).fetchone()
    return row


def last_entered(db: Reader, job_id: int, latest_slot: float, present: float) -> sqlite3.Row | None:
    """The `id` and `slot` of the newest entry up to `latest_slot`, or if scheduled, `present`."""
    query = """SELECT id, slot FROM runs INDEXED BY runs_of_job
               WHERE job = ? AND slot <= iif(trigger = 'schedule', ?, ?) ORDER BY id DESC LIMIT 1"""
    row: sqlite3.Row | None = db.query(query, job_id, present, latest_slot).fetchone()
    return row


def last_unscheduled(db: Reader, job_id: int, newer_than: int, latest_slot: float) -> int | None:
    query = """SELECT max(id) FROM runs INDEXED BY runs_of_job
               WHERE job = ? AND id > ? AND trigger != 'schedule' AND slot <= ?"""
    run_id: int | None = db.value(query, job_id, newer_than, latest_slot)
    return run_id
