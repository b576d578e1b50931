"""Reading `var/ticks`: the time of each tick, in records of one size."""

import os
from bisect import bisect_left
from contextlib import suppress

from runner.base.home import Home
from runner.base.times import MINUTE
from runner.idle import TICK_RECORD_BYTES

LATE_AFTER = 3 * MINUTE


def ticks_around(home: Home, instant: float) -> tuple[int | None, int | None]:
    """The last tick before an instant, and the first at or after it."""
    with suppress(OSError, ValueError), open(home.ticks, "rb") as file:
        records = range(os.fstat(file.fileno()).st_size // TICK_RECORD_BYTES)

        def time_of(record: int) -> int:
            return int(os.pread(file.fileno(), TICK_RECORD_BYTES, record * TICK_RECORD_BYTES))

        first = bisect_left(records, instant, key=time_of)
        return time_of(first - 1) if first else None, time_of(first) if first in records else None
    return None, None


def last_tick(home: Home) -> int | None:
    return ticks_around(home, float("inf"))[0]
