"""The `spending` table: one row for each request to a model, written before it is made."""

from typing import Any

import msgspec

from runner.ledger.connection import Reader, Writer
from runner.meter import Usage


class Request(msgspec.Struct):
    model: str
    state: str
    turns: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None


_REQUEST_COLUMNS = ", ".join(Request.__struct_fields__)
_TOTALS = """sum(turns) AS turns, sum(input_tokens) AS input_tokens,
             sum(output_tokens) AS output_tokens,
             iif(count(cost_usd) = count(*), round(sum(cost_usd), 8), NULL) AS cost_usd"""


def reserve(tx: Writer, run_id: int, model: str, day: str, usd: float | None) -> int:
    query = """INSERT INTO spending (run, job, model, day, cost_usd)
               SELECT id, job, ?, ?, ? FROM runs WHERE id = ? RETURNING id"""
    return int(tx.execute(query, model, day, usd, run_id).fetchone()[0])


def settle(tx: Writer, reservation: int, usage: Usage, model: str | None) -> None:
    tx.execute(
        """UPDATE spending SET state = 'settled', turns = ?, input_tokens = ?,
               output_tokens = ?, cost_usd = ?, model = coalesce(?, model)
           WHERE id = ?""",
        *(*msgspec.structs.astuple(usage), model, reservation),
    )


def release(tx: Writer, reservation: int) -> None:
    tx.execute("DELETE FROM spending WHERE id = ?", reservation)


def abandon(tx: Writer, run_id: int) -> None:
    """No reply came, and yet the provider may bill for the request, so the worst case stands."""
    query = "UPDATE spending SET state = 'unconfirmed' WHERE run = ? AND state = 'reserved'"
    tx.execute(query, run_id)


def replace_reserved(tx: Writer, run_id: int, spent: list[Request]) -> None:
    """With what another host has spent of it, counted on the day of the reservation."""
    delete = "DELETE FROM spending WHERE run = ? AND state = 'reserved' RETURNING job, day"
    for job_id, day in tx.execute(delete, run_id).fetchall():
        tx.execute_many(
            f"""INSERT INTO spending (run, job, day, {_REQUEST_COLUMNS})
                VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            [(run_id, job_id, day, *msgspec.structs.astuple(each)) for each in spent],
        )


def delete_old(tx: Writer, now: float) -> None:
    tx.execute("DELETE FROM spending WHERE day < date(?, 'unixepoch', '-13 months')", now)


def requests(db: Reader, run_id: int) -> list[Request]:
    query = f"SELECT {_REQUEST_COLUMNS} FROM spending WHERE run = ? ORDER BY id"
    return [Request(*row) for row in db.query(query, run_id)]


def of_run(db: Reader, run_id: int) -> float:
    return float(db.value("SELECT total(cost_usd) FROM spending WHERE run = ?", run_id))


def of_runs(db: Reader, run_ids: list[int]) -> dict[int, float]:
    """Only for the runs whose whole cost is known."""
    listed = ", ".join(map(str, run_ids))
    query = f"""SELECT run, sum(cost_usd) FROM spending WHERE run IN ({listed})
                GROUP BY run HAVING count(cost_usd) = count(*)"""
    return dict(db.query(query).fetchall())


def between(db: Reader, first_day: str, last_day: str) -> tuple[float, float]:
    """All dollars, and those of them that are only reserved."""
    query = """SELECT total(cost_usd), total(cost_usd) FILTER (WHERE state = 'reserved')
               FROM spending WHERE day BETWEEN ? AND ?"""
    return tuple(db.query(query, first_day, last_day).fetchone())


def has_unpriced(db: Reader, first_day: str, last_day: str) -> bool:
    query = "SELECT 1 FROM spending WHERE day BETWEEN ? AND ? AND cost_usd IS NULL LIMIT 1"
    return bool(db.value(query, first_day, last_day))


def held_up(db: Reader, first_day: str, last_day: str) -> float:
    """The reserved dollars that will not be freed soon, as their run's queue is in trouble."""
    query = """SELECT total(cost_usd) FROM runs INDEXED BY runs_live
               CROSS JOIN spending INDEXED BY spending_of_run ON spending.run = runs.id
               WHERE status IN ('queued', 'running') AND queue IS NOT NULL
                   AND reason_code != 'handed_over' AND state = 'reserved'
                   AND day BETWEEN ? AND ?"""
    return float(db.value(query, first_day, last_day))


def usage(db: Reader, run_id: int) -> dict[str, Any] | None:
    """As in `history --json`. The model is the last one asked."""
    last_model = "SELECT model FROM spending WHERE run = :run ORDER BY id DESC LIMIT 1"
    query = f"SELECT ({last_model}) AS model, {_TOTALS} FROM spending WHERE run = :run"
    row = db.query(query, run=run_id).fetchone()
    return dict(row) if row["model"] else None


def totals(db: Reader, by: str, first_day: str, last_day: str) -> list[dict[str, Any]]:
    group = {"job": "jobs.name", "model": "model", "day": "day"}[by]
    rows = db.query(
        f"""SELECT {group} AS {by}, count(DISTINCT run) AS runs, {_TOTALS},
                round(total(cost_usd), 8) AS known_usd,
                round(total(cost_usd) FILTER (WHERE spending.state != 'settled'), 8)
                    AS unconfirmed_usd
            FROM spending JOIN jobs ON jobs.id = spending.job
            WHERE day BETWEEN ? AND ? GROUP BY 1 ORDER BY 1""",
        first_day,
        last_day,
    )
    return list(map(dict, rows))
