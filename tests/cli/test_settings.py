"""`settings`, `channels` and `plugins NAME`."""

import json

import pytest

from support.helpers import lines

TOKEN = "Xy12" * 8


def document(home):
    return json.loads(home.read("registry.json"))


def test_a_first_alert_needs_no_editor(home):
    home.add_job("a", command="false")
    home.cli("channels", "set", "ops", "file:one", "file:two")
    home.cli("settings", "set", "alert", "ops")
    home.run("a")
    assert lines(home, "one") == lines(home, "two") != []
    assert "settings: alert" in home.cli("channels", "unset", "ops", exits=1).stderr
    assert home.json("channels") == {"ops": ["file:one", "file:two"]}


@pytest.mark.slow
def test_values_are_written_in_the_type_of_their_setting(home):
    for words in ("max_parallel 4", "path 123", "retention.max_age 90d", "retention.max_mb 5"):
        home.cli("settings", "set", *words.split())
    home.cli("settings", "unset", "retention.max_mb")
    expected = {"max_parallel": 4, "path": "123", "retention": {"max_age": "90d"}}
    assert home.json("settings", "get") == expected and list(document(home)) == ["settings", "jobs"]
    assert home.cli("settings", "get", "retention.max_age").stdout == "90d\n"
    assert home.json("settings", "get", "timezone") == {"timezone": None}


@pytest.mark.slow
def test_mistakes_change_nothing(home):
    jobs = [{"name": "a", "command": "true", "deliver": "ops"}]
    home.write_registry(jobs, channels={"ops": "file:out"})
    text = home.read("registry.json")
    errors = {
        "settings set timezon UTC": '"timezone"',
        "settings get timezon": '"timezone"',
        "settings set timezone Europe/Berln": "Europe/Berlin",
        "settings set max_parallel 0": "max_parallel",
        "settings set retention.days 3": "days",
        "settings set alert telegarm:1": "telegram",
        "settings set disabled_plugins command": '"a"',
        "settings unset timezone": "is not set",
        "channels set new slakc:C1": "slack",
        "channels set local file:x": "name",
        "channels unset ops": '"a"',
        "channels get opps": '"ops"',
    }
    for words, error in errors.items():
        assert error in home.cli(*words.split(), exits=1).stderr, words
    assert home.read("registry.json") == text


@pytest.mark.slow
def test_a_broken_setting_can_be_mended(home):
    home.write_registry([{"name": "a", "command": "true"}], settings={"timezone": "Mars", "x": 1})
    home.cli("settings", "set", "timezone", "UTC")
    home.cli("settings", "unset", "x")
    home.cli("validate", "--strict")


@pytest.mark.slow
def test_secrets_are_stored_but_not_echoed(home):
    url = f"http://127.0.0.1:1/{TOKEN}"
    servers = {"s": {"command": "x", "env": {"API_KEY": TOKEN}}}
    commands = [
        ("channels", "set", "ops", f"webhook:{url}"),
        ("channels", "set", "bad", f"webhok:{url}"),
        ("channels", "set", "bad", f"slack:ftp://host/{TOKEN}"),
        ("settings", "set", "heartbeat_url", url),
        ("settings", "set", "mcp_servers", json.dumps(servers)),
        *(("channels",), ("settings", "get", "--json"), ("settings", "get", "mcp_servers.s")),
    ]
    for words in commands:
        done = home.cli(*words, exits=None)
        assert TOKEN not in done.stdout + done.stderr, words
    assert home.read("registry.json").count(TOKEN) == 3
    assert home.json("channels", "set", "webhook", "file:state/x") == {"webhook": "file:state/x"}


def test_a_collectors_params_are_described(home):
    [feed] = home.json("plugins", "feed")
    url, limit, *_ = feed["params"]
    assert (url["type"], url["required"]) == ("text or list of text", True)
    assert (limit["type"], limit["default"]) == ("whole number ≥ 1", 20) and limit["help"]
    assert '"feed"' in home.cli("plugins", "feeed", exits=1).stderr


@pytest.mark.slow
def test_every_plugin_can_be_described(home):
    own = "from runner.api import *\nf = collector('own')(lambda ctx, a, b=object(), **c: 0)"
    home.write("plugins/mine.py", own)
    for plugin in home.json("plugins"):
        assert home.cli("plugins", plugin["name"]).stdout
    assert [each["name"] for each in home.json("plugins", "own")[0]["params"]] == ["a", "b", "*"]
    assert [each["kind"] for each in home.json("plugins", "timezone")] == ["job field", "setting"]
    home.write("plugins/mine.py", "1 / 0")
    assert "failed to load" in home.cli("plugins", "mine", exits=1).stderr
