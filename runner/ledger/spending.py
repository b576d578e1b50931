"""The `spending` table: one row for each request to a model, written before it is made."""

import sqlite3
from typing import Any

import msgspec


class Usage(msgspec.Struct):
    turns: int = 1
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None  # None is unknown, never zero.


class Request(msgspec.Struct):
    model: str
    state: str
    turns: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None


_TOTALS = """sum(turns) AS turns, sum(input_tokens) AS input_tokens,
             sum(output_tokens) AS output_tokens,
             iif(count(cost_usd) = count(*), round(sum(cost_usd), 8), NULL) AS cost_usd"""


class Spending:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def reserve(self, run_id: int, job_id: int, model: str, day: str, usd: float | None) -> int:
        query = "INSERT INTO spending (run, job, model, day, cost_usd) VALUES (?, ?, ?, ?, ?)"
        return self._db.execute(query, (run_id, job_id, model, day, usd)).lastrowid or 0

    def settle(self, reservation: int, usage: Usage, model: str | None) -> None:
        self._db.execute(
            """UPDATE spending SET state = 'settled', turns = ?, input_tokens = ?,
                   output_tokens = ?, cost_usd = ?, model = coalesce(?, model)
               WHERE id = ?""",
            (*msgspec.structs.astuple(usage), model, reservation),
        )

    def release(self, reservation: int) -> None:
        self._db.execute("DELETE FROM spending WHERE id = ?", (reservation,))

    def abandon(self, run_id: int) -> None:
        """No reply came, and yet the provider may bill for it: the worst case stands."""
        query = "UPDATE spending SET state = 'unconfirmed' WHERE run = ? AND state = 'reserved'"
        self._db.execute(query, (run_id,))

    def requests(self, run_id: int) -> list[Request]:
        query = f"SELECT {', '.join(Request.__struct_fields__)} FROM spending WHERE run = ?"
        return [Request(*row) for row in self._db.execute(f"{query} ORDER BY id", (run_id,))]

    def replace_reserved(self, run_id: int, requests: list[Request]) -> None:
        """With what another host has spent of it, on the day for which it was set aside."""
        reserved = "FROM spending WHERE run = ? AND state = 'reserved'"
        found = self._db.execute(f"SELECT job, day {reserved}", (run_id,)).fetchall()
        self._db.execute(f"DELETE {reserved}", (run_id,))
        for job_id, day in found:
            self._db.executemany(
                f"""INSERT INTO spending (run, job, day, {", ".join(Request.__struct_fields__)})
                    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
                [(run_id, job_id, day, *msgspec.structs.astuple(each)) for each in requests],
            )

    def of_run(self, run_id: int) -> float:
        query = "SELECT total(cost_usd) FROM spending WHERE run = ?"
        return float(self._db.execute(query, (run_id,)).fetchone()[0])

    def between(self, first_day: str, last_day: str) -> tuple[float, float]:
        """All dollars, and those of them that are only reserved."""
        query = """SELECT total(cost_usd), total(cost_usd) FILTER (WHERE state = 'reserved')
                   FROM spending WHERE day BETWEEN ? AND ?"""
        return tuple(self._db.execute(query, (first_day, last_day)).fetchone())

    def held_up(self, first_day: str, last_day: str) -> float:
        """The reserved dollars that will not be freed soon, as their queue is in trouble."""
        query = """SELECT total(cost_usd) FROM handoffs CROSS JOIN runs ON runs.id = handoffs.run
                   CROSS JOIN spending ON spending.run = runs.id
                   WHERE reason_code != 'handed_over' AND state = 'reserved'
                       AND day BETWEEN ? AND ?"""
        return float(self._db.execute(query, (first_day, last_day)).fetchone()[0])

    def usage(self, run_id: int) -> dict[str, Any] | None:
        """As in `history --json`. The model is the last one asked."""
        last_model = "SELECT model FROM spending WHERE run = :run ORDER BY id DESC LIMIT 1"
        query = f"SELECT ({last_model}) AS model, {_TOTALS} FROM spending WHERE run = :run"
        row = self._db.execute(query, {"run": run_id}).fetchone()
        return dict(row) if row["model"] else None

    def totals(self, by: str, first_day: str, last_day: str) -> list[dict[str, Any]]:
        group = {"job": "jobs.name", "model": "model", "day": "day"}[by]
        rows = self._db.execute(
            f"""SELECT {group} AS {by}, count(DISTINCT run) AS runs, {_TOTALS},
                    round(total(cost_usd), 8) AS known_usd,
                    round(total(cost_usd) FILTER (WHERE spending.state != 'settled'), 8)
                        AS unconfirmed_usd
                FROM spending JOIN jobs ON jobs.id = spending.job
                WHERE day BETWEEN ? AND ? GROUP BY 1 ORDER BY 1""",
            (first_day, last_day),
        )
        return list(map(dict, rows))
