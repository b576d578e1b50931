"""What the ledger knows of a job's events."""

from runner.ledger.connection import Reader


def known_keys(db: Reader, job_id: int, kind: str) -> dict[str, float]:
    """For each, when it was last offered."""
    query = "SELECT key, offered_at FROM event_keys WHERE job = ? AND kind = ?"
    return dict(db.query(query, job_id, kind).fetchall())


def is_known(db: Reader, job_id: int, kind: str, key: str) -> bool:
    query = "SELECT 1 FROM event_keys WHERE job = ? AND kind = ? AND key = ?"
    return bool(db.value(query, job_id, kind, key))


def waiting(db: Reader, job_id: int) -> tuple[int, int]:
    """The number of events that have yet to be dealt with, and their bytes."""
    query = """SELECT count(*), total(length(event))
               FROM runs INDEXED BY runs_live CROSS JOIN payloads ON run = id
               WHERE job = ? AND status IN ('queued', 'running')"""
    number, size = db.query(query, job_id).fetchone()
    return number, int(size)
