"""Schedules and durations."""

import re
from contextlib import nullcontext
from datetime import datetime
from itertools import islice, pairwise
from math import isclose

from hypothesis import strategies as st

from fuzzing import grammar
from fuzzing.engine import Fuzzer, check_refusal, promptly
from fuzzing.grammar import CRON, DURATION, INSTANT, ZONE, one_of, roughly, spelt
from runner.base.times import DAY, FOREVER, format_duration, parse_duration, zone_named
from runner.registry.core_fields import JOB_FIELDS
from runner.schedules.forms import Cron, Interval, parse_schedule

_SCHEDULE_FIELD = next(field for field in JOB_FIELDS if field.name == "schedule")
_NUMBER = one_of(st.integers(-1, 10**4), st.floats(0, 10**4), st.floats(), st.integers())
_WRITTEN = one_of(
    *[roughly(CRON)] * 4,
    roughly(spelt("every {}", DURATION)),
    roughly(INSTANT),
    st.fixed_dictionaries({"kind": st.just("cron"), "expr": roughly(CRON)}),
    st.fixed_dictionaries({"kind": st.just("once"), "run_at": roughly(INSTANT)}),
    st.fixed_dictionaries(
        {"kind": st.just("interval"), "minutes": _NUMBER}, optional={"anchor": roughly(INSTANT)}
    ),
)
# Shortly before clock changes, the day that Samoa skipped, and a year without a leap day.
_EVES = ["2031-03-29", "2031-10-25", "2031-04-05", "2031-09-06", "2011-12-29", "2100-02-27"]
_START = st.builds(
    lambda eve, later: int(datetime.fromisoformat(f"{eve}T00:00Z").timestamp()) + later,
    st.sampled_from(_EVES),
    st.integers(0, 2 * DAY),
)


@promptly()
def check_schedule(case):
    written, zone_name, start = case
    zone = zone_named(zone_name)
    try:
        schedule = parse_schedule(_SCHEDULE_FIELD.read(written), zone)
    except ValueError as error:
        return check_refusal(error, ValueError)

    slots = list(islice(schedule.slots_from(start, zone), 12))
    assert all(a < b for a, b in pairwise([start - 1, *slots])), "the slots do not increase"
    if isinstance(schedule, Cron | Interval):
        assert len(slots) == 12, "a recurring schedule ends"
        resumed = list(islice(schedule.slots_from(slots[5] + 1, zone), 6))
        assert resumed == slots[6:], "the slots depend on when they are asked for"
    words = schedule.in_words(zone)
    assert re.search("[a-z]{2}", words), "it has no description"
    if isinstance(schedule, Interval):
        described = parse_schedule(words.partition(",")[0], zone)
        assert described.seconds == schedule.seconds, f'"{words}" is another interval'
    return True


@promptly()
def check_duration(case):
    written, meant = case
    try:
        seconds = parse_duration(written)
    except ValueError as error:
        assert meant is None or meant > FOREVER, "a good duration is refused"
        return check_refusal(error, ValueError)

    assert 0 <= seconds <= FOREVER, "it is out of range"
    assert meant is None or isclose(seconds, meant, abs_tol=1e-6), f"it is read as {seconds}"
    shown = format_duration(seconds)
    again = parse_duration(shown)
    assert format_duration(again) == shown, f"{shown} does not survive a round trip"
    # Two units are shown, so less than one of the second may be missing.
    units = [grammar.UNIT_SECONDS[unit] for unit in re.findall("[a-z]", shown)]
    assert abs(again - seconds) < (units[1] if units[1:] else 1), f"{shown} is too far off"
    return True


def _with_its_meaning(amounts):
    seconds = sum(float(number) * grammar.UNIT_SECONDS[unit] for number, _, unit in amounts)
    return grammar.duration_of(amounts), seconds


_DURATIONS = one_of(
    grammar.AMOUNTS.map(_with_its_meaning),
    st.floats(0, 10**6).map(lambda seconds: (seconds, seconds)),
    st.tuples(one_of(grammar.damaged(DURATION), _NUMBER), st.none()),
)

FUZZERS = {
    "schedules": Fuzzer(st.tuples(_WRITTEN, ZONE, _START), lambda _: nullcontext(check_schedule)),
    "durations": Fuzzer(_DURATIONS, lambda _: nullcontext(check_duration)),
}
