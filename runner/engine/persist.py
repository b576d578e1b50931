"""Recording what has already happened, and exists only in this process."""

import sqlite3
import time
from collections.abc import Callable
from typing import TypeVar

from runner.base.disk import use_reserve
from runner.engine.runtime import Runtime
from runner.ledger.database import Transaction

_WAITS_FOR_DISK = (0, 1, 2, 4, 8, 15)
Written = TypeVar("Written")


def persist(runtime: Runtime, write: Callable[[Transaction], Written]) -> Written:
    """If the disk is full or busy, it uses the reserve, and then waits for a while."""
    waits = iter(_WAITS_FOR_DISK)
    while True:
        try:
            with runtime.ledger.worker_transaction() as tx:
                return write(tx)
        except sqlite3.OperationalError:
            if (wait := next(waits, None)) is None:
                raise
            use_reserve(runtime.home)
            time.sleep(wait)
