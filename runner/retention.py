"""Keeping `var/` bounded. Nothing outside it is ever pruned."""

import os

from runner.files import write_atomically
from runner.idle import TICK_RECORD_BYTES
from runner.ledger.database import Ledger
from runner.running.scratch import Scratch
from runner.runtime import Runtime
from runner.tick_log import last_tick
from runner.times import DAY, HOUR, MINUTE

NEWEST_RUNS_KEPT = 10
_WORKER_LOG_BYTES = 1 << 20

_DELETE_OLDEST = f"""
    DELETE FROM runs WHERE id IN (
        SELECT old.id FROM runs AS old INDEXED BY runs_finished CROSS JOIN jobs ON jobs.id = old.job
        WHERE old.finished_at < :finished_before
            AND NOT EXISTS (SELECT 1 FROM messages WHERE run = old.id AND content IS NOT NULL)
            AND old.id NOT IN (
                SELECT upstream FROM runs WHERE status = 'queued' AND upstream IS NOT NULL)
            AND (jobs.removed_at < :expiry OR old.id IS NOT jobs.last_output
                AND old.id IS NOT jobs.last_result AND old.id < (
                SELECT id FROM runs WHERE job = old.job
                ORDER BY id DESC LIMIT 1 OFFSET {NEWEST_RUNS_KEPT - 1}))
        ORDER BY old.finished_at LIMIT :batch)"""

_DELETE_REMOVED_JOBS = """
    DELETE FROM jobs WHERE removed_at < ?
        AND id NOT IN (SELECT job FROM runs) AND id NOT IN (SELECT job FROM spending)"""


def is_due(runtime: Runtime, now: float) -> bool:
    """True about once an hour. Needs a transaction, and this tick not yet recorded."""
    ledger = runtime.ledger
    if not runtime.clock.simulated and now - (last_tick(runtime.home) or now) > DAY:
        # The clock may be wrong, and would make all history look old.
        ledger.put("prune_after", now + DAY)
    if now < ledger.get("prune_after", 0):
        return False
    ledger.put("prune_after", now + HOUR)
    return True


def prune(runtime: Runtime) -> None:
    ledger, now, limits = runtime.ledger, runtime.clock.now(), runtime.settings.retention
    expiry = now - limits.max_age

    def delete_oldest(finished_before: float, batch: int) -> int:
        with ledger.transaction():  # In batches, so that workers get the lock in between.
            values = {"finished_before": finished_before, "expiry": expiry, "batch": batch}
            return ledger.db.execute(_DELETE_OLDEST, values).rowcount

    while delete_oldest(expiry, 2000):
        pass
    while _megabytes(ledger) > limits.max_mb and delete_oldest(now, 50):
        pass
    with ledger.transaction():
        ledger.db.execute(
            "DELETE FROM spending WHERE day < date(?, 'unixepoch', '-13 months')", (now,)
        )
        ledger.db.execute(_DELETE_REMOVED_JOBS, (expiry,))
        ledger.db.execute(
            "DELETE FROM messages WHERE run IS NULL AND content IS NULL AND queued_at < ?",
            (expiry,),
        )
        _trim_files(runtime, limits.max_age)
    ledger.db.executescript("PRAGMA incremental_vacuum")


def _megabytes(ledger: Ledger) -> float:
    query = """SELECT (page_count - freelist_count) * page_size
               FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
    return float(ledger.db.execute(query).fetchone()[0]) / (1 << 20)


def _trim_files(runtime: Runtime, max_age: float) -> None:
    home = runtime.home
    running = {run.id for run in runtime.ledger.runs.running()}
    for name in os.listdir(home.scratch):
        if name.isdigit() and int(name) not in running:
            Scratch(home, int(name)).remove()
    ticks_kept = int(max(max_age, DAY) // MINUTE) * TICK_RECORD_BYTES
    for path, kept in ((home.ticks, ticks_kept), (home.worker_log, _WORKER_LOG_BYTES)):
        if path.exists() and path.stat().st_size > 2 * kept:
            write_atomically(path, path.read_bytes()[-kept:])
