"""Instants, zones and durations as users write them. Inside, an instant is seconds of Unix time."""

import re
import time
from collections.abc import Sequence
from datetime import date, datetime, timedelta, tzinfo
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

import msgspec

from runner.base.errors import RunnerError, did_you_mean

MINUTE, HOUR, DAY = 60, 3600, 86400
FOREVER = 100 * 365 * DAY
UNNAMED_HOST_ZONE = "local"

_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), MINUTE),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), HOUR),
    **dict.fromkeys(("d", "day", "days"), DAY),
    **dict.fromkeys(("w", "week", "weeks"), 7 * DAY),
}
_NUMBER = r"[0-9]{1,12}+(?:\.[0-9]{1,6})?+"
_AMOUNT = rf"({_NUMBER})\s*+([a-z]++)\s*+"


class Clock(msgspec.Struct, frozen=True):
    """The system clock, or one that `tick --now` has shifted."""

    shift: float | None = None

    @property
    def simulated(self) -> bool:
        return self.shift is not None

    def now(self) -> float:
        return time.time() + (self.shift or 0)


def start_of_minute(instant: float) -> int:
    return int(instant // MINUTE) * MINUTE


def span_of_days(first: date, last: date, zone: tzinfo) -> tuple[int, int]:
    """The start of the first day, and that of the day after the last."""
    days = first, last + timedelta(days=1)
    start, end = (datetime(day.year, day.month, day.day, tzinfo=zone) for day in days)
    return int(start.timestamp()), int(end.timestamp())


def parse_duration(value: str | float) -> float:
    text = f"{value:f}" if isinstance(value, float) else str(value).strip().lower()
    amounts = re.findall(_AMOUNT, text) if re.fullmatch(f"(?:{_AMOUNT})+", text) else []
    if re.fullmatch(_NUMBER, text):
        seconds = float(text)
    elif amounts and all(unit in _UNITS for _, unit in amounts):
        seconds = sum(float(number) * _UNITS[unit] for number, unit in amounts)
    else:
        raise ValueError(f'"{value}" is not a duration; write seconds, or 90s, 15m, 1h30m, 2d')
    if seconds > FOREVER:
        raise ValueError(f'"{value}" is longer than 100 years')
    return seconds


def parse_span(value: str) -> tuple[int, int]:
    """A span of the day, as minutes after midnight: from, until."""
    clock = r"([01]?[0-9]|2[0-3]|24(?=:00)):([0-5][0-9])"
    match = re.fullmatch(rf"\s*{clock}\s*[-–]\s*{clock}\s*", value)
    if not match:
        raise ValueError(f'"{value}" is not a span of the day such as "22:00-07:00"')
    start, end = ((int(match[at]) * 60 + int(match[at + 1])) % 1440 for at in (1, 3))
    if start == end:
        raise ValueError("starts and ends at the same time; to stop a job, pause it")
    return start, end


def is_within(span: Sequence[int], instant: float, zone: tzinfo) -> bool:
    (start, end), wall = span, datetime.fromtimestamp(instant, zone)
    return (wall.hour * 60 + wall.minute - start) % 1440 < (end - start) % 1440


def format_duration(seconds: float, *, every_unit: bool = False) -> str:
    """The two largest units, as in `1h30m`, unless all are asked for."""
    if seconds < 10:
        return f"{round(seconds, 1):g}s"
    rest, parts = round(seconds), []
    for unit in "dhms":
        count, rest = divmod(rest, _UNITS[unit])
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts if every_unit else parts[:2])


def parse_instant(text: str, zone: tzinfo) -> float:
    """An ISO 8601 time. Without an offset it is read in `zone`."""
    try:
        moment = datetime.fromisoformat(" ".join(text.upper().split()))
    except ValueError as error:
        cause = "" if "isoformat" in str(error) else f" ({error})"
        raise ValueError(f'"{text}" is not a time{cause}; write it as 2027-01-31T08:30') from None
    if not 1970 <= moment.year < 3000:
        raise ValueError(f'"{text}" is not between the years 1970 and 2999')
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()


def iso(instant: float, zone: tzinfo) -> str:
    precision = "seconds" if instant == int(instant) else "milliseconds"
    return datetime.fromtimestamp(instant, zone).isoformat(timespec=precision)


def wall_time(instant: float, zone: tzinfo) -> str:
    return f"{datetime.fromtimestamp(instant, zone):%a %Y-%m-%d %H:%M %Z}"


@cache
def zone_named(name: str) -> ZoneInfo:
    if name == UNNAMED_HOST_ZONE:
        return _host_zone()
    try:
        return ZoneInfo(name)
    except Exception:  # The name is tried as a path and as a module, and fails in the ways of both.
        hint = did_you_mean(name, available_timezones()) or "; use a name such as Europe/Berlin"
        raise ValueError(f'unknown time zone "{name}"{hint}') from None


def host_zone_name() -> str:
    return _host_zone().key or UNNAMED_HOST_ZONE


def _host_zone() -> ZoneInfo:
    from tzlocal import get_localzone

    try:
        return get_localzone()
    except (ZoneInfoNotFoundError, ValueError) as error:
        raise RunnerError(f"the host's zone is unclear ({error}); set settings.timezone") from None


class Period(NamedTuple):
    """It includes its start. None leaves that side open."""

    since: float | None = None
    until: float | None = None

    @classmethod
    def around(cls, now: float, bounds: list[int]) -> "Period":
        since = max((each for each in bounds if each <= now), default=None)
        return cls(since, min((each for each in bounds if each > now), default=None))

    def includes(self, now: float) -> bool:
        return (self.since or now) <= now < (self.until or now + 1)
