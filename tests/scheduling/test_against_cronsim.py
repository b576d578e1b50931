"""cronsim follows Debian's cron, clock changes included, and shares no code with us."""

import random
from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim, CronSimError

from runner.schedules.forms import parse_schedule
from support.helpers import slow

ZONES = [
    "America/New_York",
    "America/Los_Angeles",
    "America/St_Johns",
    "America/Santiago",
    "America/Havana",
    "America/Nuuk",
    "Europe/London",
    "Europe/Berlin",
    "Europe/Dublin",
    "Europe/Chisinau",
    "Africa/Cairo",
    "Africa/Casablanca",
    "Asia/Beirut",
    "Asia/Jerusalem",
    "Australia/Sydney",
    "Australia/Adelaide",
    "Pacific/Auckland",
    "Atlantic/Azores",
    "Antarctica/Troll",
]


def clock_changes(zone, year):
    start = int(datetime(year, 1, 1, tzinfo=zone).timestamp())
    hours = range(start, start + 365 * 86400, 3600)
    offset = {hour: datetime.fromtimestamp(hour, zone).utcoffset() for hour in hours}
    return [hour for hour in hours[1:] if offset[hour] != offset[hour - 3600]]


def field(rng, low, high):
    a, b = sorted(rng.randint(low, high) for _ in range(2))
    step = rng.randint(2, max(2, (high - low) // 2))
    return rng.choice(["*", f"*/{step}", f"{a}", f"{a}", f"{a},{b}", f"{a}-{b}", f"{a}-{b}/{step}"])


def compare(expression, zone, start, count):
    ours = islice(parse_schedule(expression, zone).slots_from(start, zone), count)
    theirs = islice(CronSim(expression, datetime.fromtimestamp(start - 1, zone)), count)
    # cronsim may repeat an instant when several skipped times all land on the end of the gap.
    expected = list(dict.fromkeys(int(moment.timestamp()) for moment in theirs))
    assert list(ours)[: len(expected)] == expected, (expression, str(zone), start)


@pytest.mark.parametrize("name", [*ZONES[::6], *slow(*sorted({*ZONES} - {*ZONES[::6]}))])
def test_slots_around_clock_changes(name):
    rng, zone = random.Random(name), ZoneInfo(name)
    changes = clock_changes(zone, 2025)
    assert changes
    for change in changes:
        for _ in range(40):
            hour = rng.choice([field(rng, 0, 23), field(rng, 0, 4), field(rng, 22, 23)])
            start = change - rng.randint(3 * 60, 6 * 60) * 60
            compare(f"{field(rng, 0, 59)} {hour} * * *", zone, start, 60)


def test_days_months_and_weekdays():
    rng, zone, compared = random.Random(7), ZoneInfo("UTC"), 0
    for _ in range(400):
        expression = f"5 4 {field(rng, 1, 31)} {field(rng, 1, 12)} {field(rng, 0, 7)}"
        try:
            CronSim(expression, datetime(2030, 1, 1))
        except CronSimError:
            continue
        compare(expression, zone, 1_900_000_020 + rng.randint(0, 10**6) * 60, 5)
        compared += 1
    assert compared > 350
