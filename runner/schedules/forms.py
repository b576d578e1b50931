"""The four kinds of schedule, and the ways to write them."""

import re
from collections.abc import Iterator
from datetime import tzinfo
from functools import lru_cache
from itertools import count
from math import isnan
from typing import Any

import msgspec

from runner.base.errors import did_you_mean
from runner.base.times import (
    FOREVER,
    MINUTE,
    format_duration,
    parse_duration,
    parse_instant,
    wall_time,
)
from runner.schedules import cron_slots, cron_syntax


class Cron(msgspec.Struct, frozen=True, tag="cron"):
    expression: str

    def slots_from(self, start: int, zone: tzinfo) -> Iterator[int]:
        return cron_slots.slots_from(cron_syntax.parse(self.expression), start, zone)

    def in_words(self, zone: tzinfo) -> str:
        minute, hour, days = self.expression.split(maxsplit=2)
        if minute.isdigit() and hour.isdigit():  # Many jobs differ only in these two.
            time = f"at {int(hour):02}:{int(minute):02}"
            words = _cron_in_words(f"1 1 {days}")
            words = words and words.replace("at 01:01", time)
        else:
            words = _cron_in_words(self.expression)
        return words or f"on the cron schedule {self.expression}"


@lru_cache(maxsize=1024)  # The library reads its translations anew each time.
def _cron_in_words(expression: str) -> str | None:
    from cron_descriptor import ExpressionDescriptor, Options

    def describe(*fields: str) -> str:
        options = Options(use_24hour_time_format=True, locale_code="en_US")
        words: str = ExpressionDescriptor(" ".join(fields), options).get_description()
        return words[0].lower() + words[1:]

    minute, hour, day, month, weekday = expression.upper().replace("?", "*").split()
    weekday = re.sub(r"L([0-7])", r"\1L", weekday)
    try:
        if day.startswith("*") or weekday.startswith("*"):
            return describe(minute, hour, day, month, weekday)
        # The library would read the two day fields as "and".
        by_date = describe(minute, hour, day, month, "*")
        return f"{by_date}; also {describe(minute, hour, '*', month, weekday)}"
    except Exception:  # It knows fewer spellings than we do, and raises bare exceptions.
        return None


class Interval(msgspec.Struct, frozen=True, tag="interval"):
    seconds: int
    anchor: int = 0

    def slots_from(self, start: int, zone: tzinfo) -> Iterator[int]:
        return count(start + (self.anchor - start) % self.seconds, self.seconds)

    def in_words(self, zone: tzinfo) -> str:
        phase = f", counted from {wall_time(self.anchor, zone)}" if self.anchor else ""
        return f"every {format_duration(self.seconds, every_unit=True)}{phase}"


class Once(msgspec.Struct, frozen=True, tag="once"):
    at: int

    def slots_from(self, start: int, zone: tzinfo) -> Iterator[int]:
        return iter([self.at] if self.at >= start else [])

    def in_words(self, zone: tzinfo) -> str:
        return f"once, at {wall_time(self.at, zone)}"


class Reboot(msgspec.Struct, frozen=True, tag="reboot"):
    def slots_from(self, start: int, zone: tzinfo) -> Iterator[int]:
        return iter([])

    def in_words(self, zone: tzinfo) -> str:
        return "at the first tick after each boot"


Schedule = Cron | Interval | Once | Reboot

_ALIASES: dict[str, Schedule] = {
    "@hourly": Cron("0 * * * *"),
    "@daily": Cron("0 0 * * *"),
    "@midnight": Cron("0 0 * * *"),
    "@weekly": Cron("0 0 * * 0"),
    "@monthly": Cron("0 0 1 * *"),
    "@yearly": Cron("0 0 1 1 *"),
    "@annually": Cron("0 0 1 1 *"),
    "@reboot": Reboot(),
}


class _Written(msgspec.Struct, tag_field="kind", forbid_unknown_fields=True, kw_only=True):
    display: Any = None  # Other tools write it; it is ignored.


class CronObject(_Written, tag="cron"):
    expr: str


class IntervalObject(_Written, tag="interval"):
    minutes: float
    anchor: str | None = None


class OnceObject(_Written, tag="once"):
    run_at: str


WrittenSchedule = str | CronObject | IntervalObject | OnceObject


def parse_schedule(written: WrittenSchedule, zone: tzinfo) -> Schedule:
    match written:
        case CronObject(expr=expr):
            return _cron(expr)
        case IntervalObject(minutes=minutes, anchor=anchor):
            return _interval(minutes * MINUTE, int(parse_instant(anchor, zone)) if anchor else 0)
        case OnceObject(run_at=run_at):
            return Once(int(parse_instant(run_at, zone)))
    text = " ".join(written.lower().split())
    if text.startswith("every "):
        length = text.removeprefix("every ")
        if re.fullmatch(r"minute|hour|day|week", length):
            length = f"1 {length}"
        return _interval(parse_duration(length), 0)
    if re.match(r"[0-9]{4}-", text):
        return Once(int(parse_instant(written, zone)))
    if text.startswith("@") or (" " in text and re.match(r"[0-9*]", text)):
        return _cron(text)
    raise ValueError(
        f'"{written}" is not a schedule; write a cron expression ("30 8 * * MON-FRI"), '
        '"@daily", "every 30m" or a time ("2027-01-31T08:30"). '
        '`runner add` and `runner edit` also take "in 2h" and "tomorrow 9am"'
    )


def _cron(written: str) -> Schedule:
    text = " ".join(written.lower().split())
    if text.startswith("@"):
        if text not in _ALIASES:
            raise ValueError(f'unknown schedule "{text}"{did_you_mean(text, _ALIASES)}')
        return _ALIASES[text]
    cron_syntax.parse(text)
    return Cron(text)


def _interval(seconds: float, anchor: int) -> Interval:
    if isnan(seconds):
        raise ValueError("the interval is not a number")
    if seconds < MINUTE:
        raise ValueError(f"an interval of {seconds:g}s is under a minute, the time between ticks")
    if seconds > FOREVER:
        raise ValueError("the interval is longer than 100 years")
    return Interval(round(seconds), anchor)
