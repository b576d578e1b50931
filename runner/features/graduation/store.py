"""The tables `graduations` and `savings`, and the logs that graduating reads."""

from typing import Any

import msgspec

from runner.features.graduation.state import NOTE, Cost, Graduation, Note
from runner.ledger.connection import Reader, Writer

_SAVED = """sum(runs) AS runs, sum(tokens) AS tokens,
            iif(count(usd) = count(*), round(sum(usd), 8), NULL) AS usd"""


def of_job(db: Reader, job_id: int) -> Graduation:
    state = db.value("SELECT state FROM graduations WHERE job = ?", job_id)
    return msgspec.json.decode(state, type=Graduation) if state else Graduation()


def job_ids(db: Reader) -> set[int]:
    return {job_id for (job_id,) in db.query("SELECT job FROM graduations")}


def save(tx: Writer, job_id: int, graduation: Graduation) -> None:
    tx.execute("REPLACE INTO graduations VALUES (?, ?)", job_id, msgspec.json.encode(graduation))


def delete(tx: Writer, job_id: int) -> None:
    tx.execute("DELETE FROM graduations WHERE job = ?", job_id)


def note_of(db: Reader, run_id: int) -> Note | None:
    query = "SELECT text FROM logs WHERE run = ? AND name = ? ORDER BY attempt DESC LIMIT 1"
    text = db.value(query, run_id, NOTE)
    return msgspec.json.decode(text, type=Note) if text else None


def judged_runs(db: Reader, job_id: int, limit: int) -> list[int]:
    """The job's newest ordinary successes that a model has answered, oldest first."""
    log = "SELECT text FROM logs WHERE run = runs.id AND attempt = runs.attempt AND name ="
    query = f"""SELECT id FROM runs INDEXED BY runs_of_job
                WHERE job = :job AND status = 'ok' AND overrides IS NULL AND ({log} 'inputs') != ''
                    AND json_extract(({log} 'inputs'), '$.collected.text') IS NOT ''
                    AND json_extract(({log} :note), '$.verdict') IS NOT 'answered'
                ORDER BY id DESC LIMIT :limit"""
    return [run_id for (run_id,) in db.query(query, job=job_id, note=NOTE, limit=limit)][::-1]


def add_saving(tx: Writer, job_id: int, day: str, runs: int, saved: Cost) -> None:
    query = """INSERT INTO savings VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
               SET runs = runs + excluded.runs, tokens = tokens + excluded.tokens,
                   usd = usd + excluded.usd"""
    tx.execute(query, job_id, day, runs, saved.tokens, saved.usd)


def savings_by_job(db: Reader, first_day: str, last_day: str) -> list[dict[str, Any]]:
    query = f"""SELECT name AS job, {_SAVED} FROM savings JOIN jobs ON jobs.id = job
                WHERE day BETWEEN ? AND ? GROUP BY 1 ORDER BY 1"""
    return list(map(dict, db.query(query, first_day, last_day)))


def savings_of(db: Reader, job_id: int) -> dict[str, Any]:
    row = db.query(f"SELECT {_SAVED} FROM savings WHERE job = ?", job_id).fetchone()
    return {"runs": 0, "tokens": 0, "usd": 0} if row["runs"] is None else dict(row)
