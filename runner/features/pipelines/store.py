"""Reading the output that a run has left for other jobs."""

import msgspec

from runner.ledger.connection import Reader


class Output(msgspec.Struct):
    job: str
    at: float  # When the run ended; or its slot, if it made up for an old one.
    text: str


def output_of(db: Reader, run_id: int) -> Output | None:
    row = db.query(
        """SELECT jobs.name, iif(is_past, slot, finished_at), text
           FROM runs CROSS JOIN jobs ON jobs.id = job
           JOIN logs ON run = runs.id AND logs.attempt = runs.attempt AND logs.name = 'output'
           WHERE runs.id = ?""",
        run_id,
    ).fetchone()
    return Output(*row) if row else None
