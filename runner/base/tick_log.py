"""Reading `var/ticks`: the time of each tick, in records of one size."""

import os
from bisect import bisect_left
from contextlib import suppress
from functools import partial

from runner.base.home import Home
from runner.base.times import MINUTE
from runner.idle import TICK_RECORD_BYTES

LATE_AFTER = 3 * MINUTE


def ticks_around(home: Home, instant: float) -> tuple[int | None, int | None]:
    """The last tick before an instant, and the first at or after it."""
    with suppress(OSError, ValueError), open(home.ticks, "rb") as file:
        first, count = _search(file.fileno(), instant)
        before = _time_of(file.fileno(), first - 1) if first else None
        return before, _time_of(file.fileno(), first) if first < count else None
    return None, None


def last_tick(home: Home) -> int | None:
    return ticks_around(home, float("inf"))[0]


def forget_ticks_after(home: Home, instant: float) -> None:
    """For a clock that went back. The search above needs the records in order."""
    if (last_tick(home) or 0) > instant:
        with suppress(ValueError), open(home.ticks, "r+b") as file:
            file.truncate(TICK_RECORD_BYTES * _search(file.fileno(), instant)[0])


def _search(log: int, instant: float) -> tuple[int, int]:
    """The number of records before an instant, and of all."""
    count = os.fstat(log).st_size // TICK_RECORD_BYTES
    return bisect_left(range(count), instant, key=partial(_time_of, log)), count


def _time_of(log: int, record: int) -> int:
    return int(os.pread(log, TICK_RECORD_BYTES, record * TICK_RECORD_BYTES))
