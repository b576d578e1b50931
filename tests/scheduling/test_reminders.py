"""Times in words, and one-offs that are late."""

import json
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from runner.cli.phrases import future_instant, is_phrase
from support.helpers import at, lines, python

BERLIN = ZoneInfo("Europe/Berlin")
WEDNESDAY = datetime(2030, 3, 27, 14, 20, 30, tzinfo=BERLIN).timestamp()  # Summer time is near.
MEANINGS = {
    "in 2h": "03-27T16:20",
    "in 1h30m": "03-27T15:50",
    "in 10s": "03-27T14:21",
    "in 5 days": "04-01T14:20",
    "in 120h": "04-01T15:20",
    "Tomorrow  9AM": "03-28T09:00",
    "12:15am tomorrow": "03-28T00:15",
    "9am": "03-28T09:00",
    "at 17:00": "03-27T17:00",
    "midnight": "03-28T00:00",
    "wednesday 5pm": "03-27T17:00",
    "wed 9am": "04-03T09:00",
    "next wednesday 5pm": "04-03T17:00",
    "thurs noon": "03-28T12:00",
    "27 march 3pm": "03-27T15:00",
    "in 3 days at 9am": "03-30T09:00",
}
DOUBTFUL = [
    *("tomorrow", "tomorrow at 9", "tomorrow 25:00", "tomorrow 13pm", "tomorrow 9am EST", "may"),
    *("feb 30 9am", "2030-13-03 9am", "in 2", "in -2h", "in 999999 years", "today 9am"),
]


def written(home):
    return json.loads(home.read("registry.json"))["jobs"][0]["schedule"]


def test_what_phrases_mean():
    found = {text: future_instant(text, BERLIN, WEDNESDAY) for text in MEANINGS}
    shown = {
        text: f"{datetime.fromtimestamp(it, BERLIN):%m-%dT%H:%M}" for text, it in found.items()
    }
    assert shown == MEANINGS and all(map(is_phrase, MEANINGS))


def test_what_is_doubtful_is_refused():
    for text in DOUBTFUL:
        with pytest.raises(ValueError, match=text):
            future_instant(text, BERLIN, WEDNESDAY)
    assert not any(map(is_phrase, ["30 8 * *", "0 9 1 jan", "5", "2h", "3/4 9am", "tomorow 9am"]))


@pytest.mark.slow
def test_a_phrase_is_stored_as_a_time_in_the_jobs_zone_and_echoed(home):
    home.write_registry([], defaults={"timezone": "Asia/Tokyo"})
    said = home.cli("add", "a", "--schedule", "tomorrow 9am", "--command", "true").stdout
    assert written(home).endswith("T09:00:00+09:00") and f"{written(home)[:10]} 09:00 JST" in said
    shown = home.json("edit", "a", '--set=schedule="in 2h"', "--timezone", "UTC")  # As MCP does.
    assert shown["next_run"] == written(home)
    assert -90 < datetime.fromisoformat(written(home)).timestamp() - time.time() - 7200 <= 0


@pytest.mark.slow
def test_a_bad_schedule_changes_nothing(home):
    home.add_job("a", schedule="@daily", command="true", enabled=False)
    errors = {"yesterday 9am": "has passed", "30 8 * *": "five", "soon": "not a schedule"}
    for text, error in errors.items():
        assert error in home.cli("edit", "a", "--schedule", text, exits=1).stderr
    assert written(home) == "@daily"


@pytest.mark.slow
@pytest.mark.cold
def test_a_phrase_in_the_file_is_invalid_and_a_tick_loads_no_parser(home):
    home.add_job("a", schedule="in 2h", command="true")
    code = "import sys; from runner.engine.tick import quiet_tick; quiet_tick(sys.argv[1], True)"
    done = python(home, f"{code}; print(*sys.modules)")
    assert "`runner edit`" in done.stderr and "sqlite3" in done.stdout
    assert "dateparser" not in done.stdout


def test_a_late_one_off_is_delivered_and_marked_unless_max_late_forbids(home):
    job = {"schedule": at("08:00"), "command": "echo Call", "deliver": "file:out"}
    timely = job | {"name": "timely", "schedule": at("17:29"), "deliver": "file:timely"}
    late, strict = {"name": "late", "save_to": "saved"}, {"name": "strict", "max_late": "1h"}
    home.write_registry([job | late, job | strict, timely])
    home.tick(at("07:00"))
    entries = {entry["job"]: entry for entry in home.tick(at("17:30"))}
    mark = "Late by 9h30m: this was due Mon 2030-01-07 08:00 UTC"
    assert (entries["late"]["reason"], entries["strict"]["status"]) == (mark, "missed")
    assert lines(home, "out") == [mark, "", "Call"]
    assert lines(home, "saved") == lines(home, "timely") == ["Call"]
