"""Five-field cron expressions, read as Debian's cron reads them.

Ranges and steps are spelt out here because croniter takes `9-9` for every hour and `1-1/5` for
every fifth value. It gets plain lists, and finds the days.
"""

import re
from datetime import date, datetime
from functools import lru_cache
from typing import NamedTuple


class _Field(NamedTuple):
    name: str
    low: int
    high: int
    names: tuple[str, ...] = ()
    special: str | None = None  # Terms that go to croniter as they are.


_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_WEEKDAYS = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
_MINUTE = _Field("minute", 0, 59)
_HOUR = _Field("hour", 0, 23)
_DAY = _Field("day of the month", 1, 31, special="l")
_MONTH = _Field("month", 1, 12, _MONTHS)
_WEEKDAY = _Field("weekday", 0, 7, _WEEKDAYS, special=r"([0-7]|[a-z]{3})#[1-5]|l[0-7]")


class Pattern(NamedTuple):
    times: tuple[int, ...]  # Seconds after midnight, ascending.
    days: tuple[str, ...]  # croniter expressions, of which a day must match one. None: any day.
    follows_clock: bool

    def first_day(self, start: date) -> date:
        if not self.days:
            return start
        return min(filter(None, (_first_day(days, start) for days in self.days)))


@lru_cache(maxsize=4096)
def parse(expression: str) -> Pattern:
    fields = expression.lower().split()
    if len(fields) != 5:
        extra = "; seconds and years are not supported" if len(fields) in (6, 7) else ""
        raise ValueError(
            f'"{expression}" has {len(fields)} fields, but a cron expression has five '
            f"(minute, hour, day, month, weekday){extra}"
        )
    try:
        return Pattern(
            times=_times(*fields[:2]),
            days=_days(*_in_debians_words(*fields[2:])),
            follows_clock=fields[0].startswith("*") or fields[1].startswith("*"),
        )
    except ValueError as error:
        raise ValueError(f'"{expression}": {error}') from None


def _in_debians_words(day: str, month: str, weekday: str) -> tuple[str, str, str]:
    """Other schedulers write `?` for any day, and `5L` for the month's last Friday."""
    if "l" in weekday:
        last = r"(?<![^,])([0-7]|[a-z]{3})l(?![^,])"
        weekday = re.sub(last, lambda term: f"l{_number(term[1], _WEEKDAY)}", weekday)
    return "*" if day == "?" else day, month, "*" if weekday == "?" else weekday


@lru_cache(maxsize=4096)
def _times(minute: str, hour: str) -> tuple[int, ...]:
    minutes = _values(minute, _MINUTE)
    return tuple(h * 3600 + m * 60 for h in _values(hour, _HOUR) for m in minutes)


@lru_cache(maxsize=4096)
def _days(day: str, month: str, weekday: str) -> tuple[str, ...]:
    if day == month == weekday == "*":
        return ()
    dates, months = _spell_out(day, _DAY), _spell_out(month, _MONTH)[0]
    weekdays = _spell_out(weekday, _WEEKDAY)
    # Debian: a day must match both fields if either starts with a star, and else one of them.
    if day.startswith("*") or weekday.startswith("*"):
        pairs = [(one_date, one_weekday) for one_date in dates for one_weekday in weekdays]
    else:
        pairs = [(one, "*") for one in dates] + [("*", one) for one in weekdays]
    expressions = (f"0 0 {one_date} {months} {one_weekday}" for one_date, one_weekday in pairs)
    possible = tuple(days for days in expressions if _first_day(days, date(2000, 1, 1)))
    if not possible:
        raise ValueError("this date never occurs, so the job would never run")
    return possible


def _spell_out(text: str, field: _Field) -> list[str]:
    """The field as alternatives: a plain list, and each special term (croniter cannot mix them)."""
    if text == "*":
        return [text]
    terms = text.split(",")
    special = [term for term in terms if field.special and re.fullmatch(field.special, term)]
    plain = [term for term in terms if term not in special]
    for term in special:
        if "#" in term:
            _number(term.partition("#")[0], field)
    return special + ([",".join(map(str, _values(",".join(plain), field)))] if plain else [])


def _values(text: str, field: _Field) -> list[int]:
    values: set[int] = set()
    for term in text.split(","):
        span, slash, step = term.partition("/")
        first, dash, last = span.partition("-")
        if span == "*":
            low, high = field.low, field.high
        else:
            low = _number(first, field)
            high = _number(last, field) if dash else field.high if slash else low
        if field is _WEEKDAY and high == 0 < low:
            high = 7  # SAT-SUN
        if high < low:
            raise ValueError(f"the {field.name} range {span} runs backwards; write it as two")
        values.update(range(low, high + 1, _step(step, field) if slash else 1))
    return sorted({value % 7 for value in values} if field is _WEEKDAY else values)


def _number(word: str, field: _Field) -> int:
    for number, name in enumerate(field.names, field.low):
        if len(word) >= 3 and name.startswith(word):
            return number
    if re.fullmatch("[0-9]{1,4}", word) and field.low <= int(word) <= field.high:
        return int(word)
    raise ValueError(f'the {field.name} must be from {field.low} to {field.high}, not "{word}"')


def _step(word: str, field: _Field) -> int:
    if not re.fullmatch("[0-9]{1,4}", word) or int(word) == 0:
        raise ValueError(f'the {field.name} step must be a number above 0, not "{word}"')
    if int(word) > field.high - field.low + 1:
        unit = {_MINUTE: "m", _HOUR: "h", _DAY: "d"}.get(field)
        advice = f'; write "every {word}{unit}"' if unit else ""
        raise ValueError(f"a step of {word} does not fit the {field.name} field{advice}")
    return int(word)


@lru_cache(maxsize=4096)
def _first_day(days: str, start: date) -> date | None:
    from croniter import CroniterBadDateError, croniter

    eve = datetime.fromordinal(start.toordinal() - 1)
    try:
        return croniter(days, eve, day_or=False).get_next(datetime).date()
    except CroniterBadDateError:
        return None
