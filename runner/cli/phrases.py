"""Times in everyday words, such as "in 2h" and "tomorrow 9am".

dateparser works out the day. It finds a date in almost anything, and drops what it cannot read: to
it "5" is in May, and "tomorrow 25:00" is tomorrow at this time. So it is given only known shapes.
"""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from runner.base.times import MINUTE, parse_instant, start_of_minute, wall_time

_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_NTH = r"(?:0?[1-9]|[12][0-9]|3[01])(?:st|nd|rd|th)?"
_LONG_UNIT, _SHORT_UNIT = (
    r"(?:d|days?|w|weeks?|months?|years?)",
    r"(?:s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)",
)
_AMOUNT = r"(?:[0-9]{1,6}(?:\.[0-9]{1,2})? ?|an? )"
_DELAY = rf"in (?:{_AMOUNT}(?:{_LONG_UNIT}|{_SHORT_UNIT})(?: and | )?){{1,4}}"
_RECURRING_DAY = rf"{_WEEKDAY}|{_MONTH} {_NTH}|{_NTH} {_MONTH}"
_DAY = (
    rf"today|tomorrow|yesterday|next (?:week|month|{_WEEKDAY})|{_RECURRING_DAY}"
    rf"|(?:{_MONTH} {_NTH}|{_NTH} {_MONTH}) 2[0-9]{{3}}|2[0-9]{{3}}-[0-9]{{2}}-[0-9]{{2}}"
    rf"|in (?:[0-9]{{1,4}} ?|a ){_LONG_UNIT}"
)
_CLOCK = r"(?:0?[1-9]|1[0-2])(?::[0-5][0-9])? ?[ap]m|(?:[01]?[0-9]|2[0-3]):[0-5][0-9]|noon|midnight"
_DAY_AND_CLOCK = (
    rf"(?:on |this )?(?P<day>{_DAY})(?: (?:at )?(?P<clock>{_CLOCK}))?",
    rf"(?:at )?(?P<clock>{_CLOCK})(?: (?:on )?(?P<day>{_DAY}))?",
)
_FIRST_WORD = rf"(?:in|at|on|this|next|today|tonight|tomorrow|{_WEEKDAY}|{_MONTH}|{_CLOCK})\b"
_EXAMPLES = '"in 2h", "tomorrow 9am", "friday 17:30", "20 jan 9am" or "2027-01-31T08:30"'


def is_phrase(text: str) -> bool:
    """Whether it is meant as one, even if it is mistaken."""
    words = _plain(text)
    return bool(re.match(_FIRST_WORD, words) or _day_and_clock(words))


def future_instant(text: str, zone: ZoneInfo, now: float, *, whole_days: bool = False) -> int:
    """A phrase or an ISO time. With `whole_days`, a day without a time means its start."""
    words = _plain(text)
    if re.fullmatch(_DELAY, words):
        instant = _after_delay(words, zone, now)
    elif parts := _day_and_clock(words):
        day, clock = parts
        if not (clock or whole_days):
            raise ValueError(f'"{text}" needs a time of day, as in "{text.strip()} 9am"')
        instant = _on_day(day, clock, zone, now)
    elif re.match(r"[0-9]{4}-", words):
        instant = parse_instant(text, zone)
    else:
        instant = None
    if instant is None:
        raise ValueError(f'"{text}" is not understood as a time; write it like {_EXAMPLES}')
    if instant <= now:
        raise ValueError(f'"{text}" has passed: it means {wall_time(instant, zone)}')
    return int(instant)


def _plain(text: str) -> str:
    """In the spellings that dateparser knows."""
    words = " ".join(text.lower().replace(",", " ").split()).replace("half an hour", "30m")
    words = re.sub(r"\b(tue|thu)(?:s|rs?)\b", r"\1", words)
    return re.sub(r"(?<=[0-9][wdhm])(?=[0-9])", " ", words)


def _day_and_clock(words: str) -> tuple[str | None, str | None] | None:
    words = re.sub(r"^tonight (?=.*pm$)", "today ", words)
    found = next(filter(None, (re.fullmatch(shape, words) for shape in _DAY_AND_CLOCK)), None)
    return (found["day"], found["clock"]) if found else None


def _after_delay(words: str, zone: ZoneInfo, now: float) -> float | None:
    # Across a change of the clocks, hours are those that pass, and days keep the time of day.
    counts_days = re.search(rf"[0-9 ]{_LONG_UNIT}(?![a-z])", words)
    start = datetime.fromtimestamp(now, zone if counts_days else UTC)
    if not (end := _parse(words, start)):
        return None
    # Ticks come by the minute, so the seconds would only delay it to the next one.
    instant = end.replace(tzinfo=start.tzinfo).timestamp()
    return max(start_of_minute(instant), start_of_minute(now) + MINUTE)


def _on_day(day: str | None, clock: str | None, zone: ZoneInfo, now: float) -> float | None:
    today = datetime.fromtimestamp(now, zone).date()
    if day is None:
        days: list[date | None] = [today, today + timedelta(days=1)]
    elif re.fullmatch(_RECURRING_DAY, day):  # It may mean today, if the time is still to come.
        days = [_date(day, today + timedelta(days=shift)) for shift in (-1, 0, 1)]
    else:
        days = [_date(day, today)]
    # "Friday midnight" is the end of Friday.
    shift = timedelta(days=clock == "midnight")
    moments = (datetime.combine(each + shift, _time(clock), zone) for each in days if each)
    instants = [moment.timestamp() for moment in moments]
    return next((each for each in instants if each > now), max(instants, default=None))


def _date(day: str, today: date) -> date | None:
    if "-" in day:  # It would swap the month and the day to make them fit.
        with suppress(ValueError):
            return date.fromisoformat(day)
        return None
    found = _parse(day, datetime.combine(today, time(12)))
    # It reads a day that the month lacks, as in "feb 30", as a year.
    nth = None if day.startswith("in ") else re.search(r"[0-9]+", day)
    return found.date() if found and (not nth or int(nth[0]) == found.day) else None


def _time(clock: str | None) -> time:
    if not (found := re.fullmatch(r"([0-9]+)(?::([0-9]+))? ?([ap]m)?", clock or "")):
        return time(12 if clock == "noon" else 0)
    hour = int(found[1]) % 12 + 12 * (found[3] == "pm") if found[3] else int(found[1])
    return time(hour, int(found[2] or 0))


def _parse(words: str, start: datetime) -> datetime | None:
    import dateparser  # It takes a fifth of a second.

    settings = {
        "RELATIVE_BASE": start.replace(tzinfo=None),
        "PREFER_DATES_FROM": "future",
        "TIMEZONE": "UTC",  # It only counts on the wall clock, so the host's zone must not enter.
    }
    found: datetime | None = dateparser.parse(words, languages=["en"], settings=settings)
    return found if found and found.year < 3000 else None
