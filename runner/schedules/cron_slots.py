"""The instants of a cron pattern in a zone, with Debian's rules for clock changes.

croniter's own stepping runs `30 1 * * *` twice when the clock goes back, so it only picks days.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import chain

from runner.schedules.cron_syntax import Pattern

_ONE_DAY = timedelta(days=1)


def slots_from(pattern: Pattern, start: int, zone: tzinfo) -> Iterator[int]:
    return chain.from_iterable(_day_by_day(pattern, start, zone))


def _day_by_day(pattern: Pattern, start: int, zone: tzinfo) -> Iterator[Iterator[int]]:
    # From the day before, because a skipped 23:30 runs at the next midnight.
    day = datetime.fromtimestamp(start, zone).date() - _ONE_DAY
    while True:
        day = pattern.first_day(day)
        base, offsets = _slots_of_day(pattern, day, zone)
        remaining = offsets[bisect_left(offsets, start - base) :]
        if remaining:
            yield map(base.__add__, remaining)
            start = base + remaining[-1] + 1
        day += _ONE_DAY


def _slots_of_day(pattern: Pattern, day: date, zone: tzinfo) -> tuple[int, Sequence[int]]:
    """A base instant and offsets from it, so that an ordinary day costs the same for any job."""
    midnight = datetime.combine(day, time(), zone)
    if midnight.utcoffset() == (midnight + _ONE_DAY).replace(fold=1).utcoffset():
        return int(midnight.timestamp()), pattern.times
    walls = (midnight + timedelta(seconds=seconds) for seconds in pattern.times)
    return 0, sorted({slot for wall in walls for slot in _instants(wall, pattern.follows_clock)})


def _instants(wall: datetime, follows_clock: bool) -> list[int]:
    first, second = _readings(wall)
    if first <= second:  # An ordinary time, or one that happens twice.
        return [first, second] if follows_clock else [first]
    if follows_clock:
        return []
    while first > second:  # A skipped time: run at the first minute that exists.
        wall += timedelta(minutes=1)
        first, second = _readings(wall)
    return [first]


def _readings(wall: datetime) -> tuple[int, int]:
    """The instant by the offset before a nearby clock change, and by the offset after it."""
    return int(wall.timestamp()), int(wall.replace(fold=1).timestamp())
