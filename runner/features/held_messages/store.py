"""The messages that wait in a lane of their job's own."""

from runner.ledger.connection import Reader, Writer

_HELD = "status = 'pending' AND release_at > 0"
_JOB = "json_extract(CAST(content AS TEXT), '$.job')"


def jobs_with_held_messages(db: Reader, now: float) -> list[str]:
    query = f"SELECT DISTINCT {_JOB} FROM messages WHERE {_HELD} AND release_at > ?"
    return [job for (job,) in db.query(query, now)]


def release(tx: Writer, job: str, at: float) -> None:
    query = f"UPDATE messages SET release_at = ? WHERE {_HELD} AND {_JOB} = ?"
    tx.execute(query, at, job)


def rename(tx: Writer, old: str, new: str) -> None:
    """A lane ends in its job's name, and later messages must line up behind these."""
    query = f"""UPDATE messages SET lane = substr(lane, 1, length(lane) - length(:old)) || :new,
                    content = CAST(json_set(CAST(content AS TEXT), '$.job', :new) AS BLOB)
                WHERE {_HELD} AND {_JOB} = :old"""
    tx.execute(query, old=old, new=new)
