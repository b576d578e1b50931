"""Keeping `var/` bounded. Nothing outside it is ever pruned."""

import os

from runner.base.files import write_atomically
from runner.base.tick_log import last_tick
from runner.base.times import DAY, HOUR, MINUTE
from runner.engine.hooks import features
from runner.engine.runtime import Runtime
from runner.idle import TICK_RECORD_BYTES
from runner.ledger import pruning
from runner.ledger.database import Transaction
from runner.process.scratch import Scratch

_WORKER_LOG_BYTES = 1 << 20


def is_due(runtime: Runtime, tx: Transaction, now: float) -> bool:
    """True about once an hour. Ask before this tick is recorded in the log of ticks."""
    if not runtime.clock.simulated and now - (last_tick(runtime.home) or now) > DAY:
        # The clock may be wrong, and would make all history look old.
        tx.put("prune_after", now + DAY)
    if now < tx.get("prune_after", 0):
        return False
    tx.put("prune_after", now + HOUR)
    return True


def prune(runtime: Runtime) -> None:
    ledger, now, limits = runtime.ledger, runtime.clock.now(), runtime.settings.retention
    expiry = now - limits.max_age

    def delete_oldest(finished_before: float, batch: int) -> int:
        with ledger.transaction() as tx:  # Workers get the lock between two batches.
            return pruning.delete_oldest_runs(tx, finished_before, expiry, batch)

    while delete_oldest(expiry, 2000):
        pass
    while pruning.megabytes(ledger) > limits.max_mb and delete_oldest(now, 50):
        pass
    with ledger.transaction() as tx:
        for feature in features():
            feature.prune(tx, now)
        pruning.delete_leftovers(tx, expiry)
        _trim_files(runtime, limits.max_age)
    ledger.release_free_pages()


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
