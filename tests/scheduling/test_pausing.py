import json
import time

import pytest

from support.helpers import at, outcomes, sql, wait_until

HOURLY = {"schedule": "0 * * * *", "command": "true"}


def states(home):
    return {job["name"]: (job["state"], job["paused_until"]) for job in home.json("list")}


def test_a_pause_ends_by_itself_and_only_later_slots_count(home):
    home.add_job("a", **HOURLY, catch_up="all")
    home.cli("pause", "a", "--until", "2030-01-07T10:00")
    assert states(home) == {"a": ("paused", at("10:00"))}
    text = home.read("registry.json")
    assert home.tick(at("08:00")) == []
    home.tick(at("11:30"))
    assert outcomes(home) == [("10:00", "ok"), ("11:00", "ok")]
    assert home.read("registry.json") == text


@pytest.mark.slow
def test_views_follow_a_pause(home):
    home.add_job("a", **HOURLY, timezone="Asia/Tokyo", paused_until="2030-01-07T10:00")
    home.add_job("over", **HOURLY, paused_until="2020-01-01T00:00")
    assert states(home) == {"a": ("paused", "2030-01-07T10:00:00+09:00"), "over": ("active", None)}
    assert home.json("show", "a")["paused_until"] == "2030-01-07T10:00:00+09:00"
    assert home.json("status", exits=None)["jobs"] == {"total": 2, "active": 1, "paused": 1}
    planned = home.json("plan", "a", "--from", "2030-01-07T08:00", "--until", "2030-01-07T11:00")
    assert [each["slot"][11:16] for each in planned] == ["10:00"]
    assert "is paused" in home.cli("trigger", "a", exits=1).stderr


@pytest.mark.slow
def test_ticks_are_idle_until_the_pause_ends(home):
    home.add_job("a", **HOURLY)
    home.cli("pause", "a", "--until", "2h")
    wait_until(lambda: home.cli("tick", "--wait") and (home.path / "var/idle").exists())
    until = float((home.path / "var/idle").read_bytes().split(b"\n")[1])
    assert 7100 < until - time.time() <= 7200


@pytest.mark.slow
def test_a_clock_that_goes_back_into_a_pause_pauses_again(home):
    home.add_job("a", **HOURLY, paused_until=at("10:00"))
    wait_until(lambda: home.tick(at("10:00")) or sql(home, "SELECT 1 FROM runs"))
    home.tick(at("10:01"))
    assert home.tick(at("05:00")) == []


def test_tags_and_all_choose_jobs(home):
    tags = {"a": ["x"], "b": ["x", "y"], "c": []}
    jobs = [{"name": name, "tags": its, **HOURLY} for name, its in tags.items()]
    home.write_registry([*jobs, {"name": "broken", "enabled": False}])
    assert home.json("pause", "--tag", "y")["paused"] == ["b"]
    assert home.json("pause", "--all", "--until", at("10:00"))["paused"] == ["a", "c"]
    assert home.json("resume", "--tag", "x")["resumed"] == ["a", "b"]
    assert '"broken" stays paused' in home.cli("resume", "--all").stderr
    assert [state for state, _ in states(home).values()] == [*["active"] * 3, "paused"]


@pytest.mark.slow
def test_mistakes_change_nothing(home):
    home.add_job("a", tags="work", **HOURLY)
    text = home.read("registry.json")
    home.cli("pause", exits=2)
    home.cli("resume", "a", "--all", exits=2)
    assert '"work"' in home.cli("pause", "--tag", "wrok", exits=1).stderr
    for until in ("2020-01-01", "5", "", "soon"):
        assert "nothing was changed" in home.cli("pause", "a", "--until", until, exits=1).stderr
    home.cli("pause", "a", "b", "--until", "2h", exits=1)
    assert home.read("registry.json") == text


@pytest.mark.slow
@pytest.mark.parametrize("defaults", [{}, {"paused_until": "2099-01-01"}, {"enabled": False}])
def test_the_last_word_holds(home, defaults):
    home.write_registry([{"name": "a", **HOURLY}], defaults=defaults)
    steps = {"pause a": "paused", "resume a": "active", "edit a --enabled": "active"}
    for words, state in steps.items():
        home.cli("pause", "a", "--until", at("10:00"))
        assert states(home) == {"a": ("paused", at("10:00"))}
        home.cli(*words.split())
        assert states(home) == {"a": (state, None)}


@pytest.mark.slow
def test_a_one_off_in_the_pause_is_warned_of(home):
    home.add_job("a", schedule=at("09:00"), command="true")
    assert "will not run" in home.cli("pause", "--all", "--until", at("10:00")).stderr
    assert home.tick(at("11:00")) == []


@pytest.mark.slow
def test_a_plugins_own_field_of_that_name_is_left_alone(home):
    home.write("plugins/own.py", "from runner.api import *\nF = JobField('paused_until', str, '')")
    home.add_job("a", **HOURLY, paused_until="2099-01-01")
    assert states(home) == {"a": ("active", None)}
    home.cli("pause", "a", "--until", "2h", exits=1)
    home.cli("resume", "a")
    assert json.loads(home.read("registry.json"))["jobs"][0]["paused_until"] == "2099-01-01"
