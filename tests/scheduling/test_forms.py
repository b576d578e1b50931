from itertools import islice
from zoneinfo import ZoneInfo

import pytest

from runner.base.times import iso, parse_duration, parse_instant, zone_named
from runner.schedules.forms import IntervalObject, parse_schedule

ZONE = ZoneInfo("Europe/Berlin")
MONDAY = int(parse_instant("2030-01-07T00:00", ZONE))


def first_slots(written, count=2):
    slots = parse_schedule(written, ZONE).slots_from(MONDAY, ZONE)
    return [iso(slot, ZONE)[5:16] for slot in islice(slots, count)]


@pytest.mark.parametrize(
    ("written", "slots"),
    [
        ("0 9-9 * * *", ["01-07T09:00", "01-08T09:00"]),
        ("1-1/5 9 * * *", ["01-07T09:01", "01-08T09:01"]),
        ("  0   9 * *\tSAT-SUN ", ["01-12T09:00", "01-13T09:00"]),
        ("0 9 * * 7", ["01-13T09:00", "01-20T09:00"]),
        ("0 9 15 * FRI", ["01-11T09:00", "01-15T09:00"]),
        ("0 9 */2 * FRI", ["01-11T09:00", "01-25T09:00"]),
        ("0 9 L * *", ["01-31T09:00", "02-28T09:00"]),
        ("0 9 ? * FRI", ["01-11T09:00", "01-18T09:00"]),
        ("0 9 15 * ?", ["01-15T09:00", "02-15T09:00"]),
        ("0 9 ? * 5L", ["01-25T09:00", "02-22T09:00"]),
        ("0 9 * * FRIL,7L", ["01-25T09:00", "01-27T09:00"]),
        ("@Weekly", ["01-13T00:00", "01-20T00:00"]),
        ("Every 30 minutes", ["01-07T00:00", "01-07T00:30"]),
        ("2030-02-01T09:00:00Z", ["02-01T10:00"]),
        ("2030-02-01 09:00", ["02-01T09:00"]),
    ],
)
def test_what_a_schedule_means(written, slots):
    assert first_slots(written) == slots


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("99 * * * *", "minute"),
        ("0 0 31 2 *", "31"),
        ("0 0 9 * * *", "seconds"),
        ("*/90 * * * *", "every 90"),
        ("0 ? * * *", "hour"),
        ("every 30s", "minute"),
        (IntervalObject(minutes=float("nan")), "the interval is not a number"),
        ("2030-02-30T09:00", "2030-02-30"),
        ("@dayly", "@daily"),
        ("0 22-2 * * *", "22-2"),
    ],
)
def test_a_mistake_names_its_cause(written, cause):
    with pytest.raises(ValueError, match=cause):
        parse_schedule(written, ZONE)


@pytest.mark.parametrize(
    ("written", "slots"),
    [
        ({"kind": "cron", "expr": "0 9 * * *", "display": "x"}, ["09:00"]),
        ({"kind": "interval", "minutes": 420, "anchor": "2030-01-07T01:10Z"}, ["01:10", "08:10"]),
        ({"kind": "once", "run_at": "2030-01-07T05:00:00+01:00"}, ["04:00"]),
    ],
)
def test_the_object_forms(home, written, slots):
    home.add_job("a", schedule=written, command="true")
    planned = home.json("plan", "--from", "2030-01-07T00:00Z", "--until", "2030-01-07T12:00Z")
    assert [each["slot"][11:16] for each in planned] == slots


@pytest.mark.parametrize("written", ["0 9 ? * 5L", "0 9 * * L5", "0 9 * * fril"])
def test_a_last_weekday_is_described(written):
    assert "last Friday" in parse_schedule(written, ZONE).in_words(ZONE)


def test_plan_says_that_invalid_jobs_are_left_out(home):
    home.add_job("a", schedule="@daily", comand="true")
    done = home.cli("plan", exits=1)
    assert "1 invalid job" in done.stderr and "Nothing is scheduled" not in done.stdout
    home.add_job("b", schedule="@daily", command="true")
    assert "1 invalid job" in home.cli("plan", "--week").stderr


def test_an_interval_is_described_with_every_unit():
    assert parse_schedule("every 1501m", ZONE).in_words(ZONE) == "every 1d1h1m"


@pytest.mark.parametrize(("number", "seconds"), [(0.1 + 0.2, 0.3), (1e-05, 0.00001), (90.0, 90)])
def test_a_number_is_a_duration_however_python_prints_it(number, seconds):
    assert parse_duration(number) == seconds


@pytest.mark.parametrize(
    "name", ["a/" * 400 + "b", "a." * 2000 + "a/b", "__init__/a"], ids=["slashes", "dots", "module"]
)
def test_a_name_that_trips_the_zone_lookup_is_an_unknown_zone(name):
    with pytest.raises(ValueError, match="unknown time zone"):
        zone_named(name)
