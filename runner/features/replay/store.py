"""Finding the runs that can be replayed."""

from runner.features.replay.recording import CHECKPOINT, INPUTS
from runner.ledger.connection import Reader

_WITH_LOG = """runs INDEXED BY runs_of_job CROSS JOIN logs
               ON run = runs.id AND logs.attempt = runs.attempt AND name = :log
               WHERE job = :job"""


def recorded_runs(db: Reader, job_id: int, limit: int, *, with_text: bool) -> list[int]:
    """The newest, oldest first. `with_text` leaves out those that collected nothing to judge."""
    query = f"""SELECT runs.id FROM {_WITH_LOG} AND status IN ('ok', 'failed', 'timeout')
                AND (NOT :with_text OR json_extract(text, '$.collected.text') != ''
                    OR json_extract(text, '$.definition.agent') IS NULL AND output_bytes)
                ORDER BY runs.id DESC LIMIT :limit"""
    rows = db.query(query, log=INPUTS, job=job_id, limit=limit, with_text=with_text)
    return [run_id for (run_id,) in rows][::-1]


def next_checkpoint_log(db: Reader, job_id: int, *, run: int = 0, slot: int = 0) -> str | None:
    """That of the first run from this one on, or from this slot on, that changed the checkpoint."""
    query = f"""SELECT text FROM {_WITH_LOG} AND runs.id >= :run AND slot >= :slot
                AND status IN ('ok', 'skipped') ORDER BY runs.id LIMIT 1"""
    text: str | None = db.value(query, log=CHECKPOINT, job=job_id, run=run, slot=slot)
    return text
