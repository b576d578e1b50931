import json
import shutil
import subprocess
import sys

import pytest

from support.helpers import CHECKOUT, at, lines
from support.warm.home import warmed


def runner(home, cwd, *words, **env):
    argv = warmed(home, [sys.executable, "-P", "-m", "runner", *words])
    return subprocess.run(argv, cwd=cwd, env=home.env | env, capture_output=True, text=True)


def test_init_makes_a_home_that_works_and_overwrites_nothing(home):
    assert runner(home, home.path.parent, "init").returncode == 0
    assert runner(home, home.path.parent, "tick", "--wait").returncode == 0
    assert "Hello from hello" in home.read(".runner/state/hello.log")
    modes = [(home.path / ".runner" / name).stat().st_mode & 0o777 for name in (".env", "var")]
    assert modes == [0o600, 0o700]
    home.write(".runner/.env", "MINE=1")
    assert json.loads(runner(home, home.path.parent, "init", "--json").stdout)["created"] == []
    assert home.read(".runner/.env") == "MINE=1"


def test_the_home_is_the_flag_then_the_variable_then_this_folder_then_the_default(home):
    for name in ("flag", "variable", "here", ".runner"):
        home.write(f"{name}/registry.json", json.dumps({"jobs": [{"name": name, "command": "x"}]}))
    home.write("foreign/registry.json", '{"items": []}')

    def found(cwd, *words, **env):
        return json.loads(runner(home, home.path / cwd, *words, "--json", **env).stdout)[0]["name"]

    assert found("here", "list", "--home", "../flag", RUNNER_HOME="../variable") == "flag"
    assert found("here", "--home=../flag", "list") == "flag"
    assert found("here", "list", RUNNER_HOME="../variable") == "variable"
    assert found("here", "list") == "here"
    assert found("foreign", "list") == ".runner"


def test_the_checkouts_example_jobs_run(home):
    shutil.copy(CHECKOUT / "registry.json", home.path)
    shutil.copytree(CHECKOUT / "scripts", home.path / "scripts")
    home.add_plugin(CHECKOUT / "plugins/greet.py")
    home.cli("validate", "--strict")
    assert [entry["status"] for entry in home.tick(at("08:01"))] == ["ok"] * 3
    assert "hello reader #1" in lines(home, "state/inbox.log")


def test_looking_creates_nothing(home):
    home.add_job("a", schedule="@daily", command="true")
    for words in (
        ["list"],
        ["show", "a"],
        ["history"],
        ["history", "a"],
        ["plan"],
        ["validate"],
        ["why", "a"],
    ):
        home.cli(*words)
        home.json(*words)
    assert [path.name for path in home.path.iterdir()] == ["registry.json"]


def test_history_has_the_documented_keys_and_filters(home):
    home.add_job("a", schedule="* * * * *", command="echo hi", timezone="Asia/Kolkata")
    home.add_job("b", schedule="* * * * *", command="false")
    home.tick(at("08:00"))
    [entry] = home.json("history", "--status", "ok")
    assert entry.pop("started_at") <= entry.pop("finished_at")
    assert entry == {
        "id": 1,
        "job": "a",
        "slot": "2030-01-07T13:30:00+05:30",
        "slots": 1,
        "last_slot": "2030-01-07T13:30:00+05:30",
        "trigger": "schedule",
        "attempt": 1,
        "status": "ok",
        "reason": None,
        "reason_code": None,
        "silent": False,
        "retry_at": None,
        "script": None,
        "exit_code": 0,
        "usage": None,
        "queue": None,
        "host": None,
        "rehearsal": False,
        "past": False,
        "approval": None,
        "overrides": None,
        "deliveries": [{"target": "local", "status": "sent", "attempts": 1, "error": None}],
    }
    assert [each["job"] for each in home.json("history", "--limit", "1")] == ["b"]


def test_a_jobs_words_cannot_steer_the_terminal_through_a_table(home):
    home.add_job("a", command="printf '\\033]0;title\\007' >&2; exit 1", description="\x1b[2J")
    home.run("a")
    assert "\x1b" not in home.cli("history").stdout + home.cli("show", "a").stdout


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["histroy"], 2, 'did you mean "history"'),
        (["plan", "--from", "soon"], 2, "--from"),
        (["new", "collector", "my-thing"], 2, "Python name"),
        (["run", "bakup"], 1, 'did you mean "backup"'),
        (["history", "bakup"], 1, 'did you mean "backup"'),
        (["logs", "backup"], 1, "has not run"),
    ],
)
def test_wrong_usage_exits_2_and_a_failure_1(home, words, code, said):
    home.add_job("backup", command="true")
    assert said in home.cli(*words, exits=code).stderr


def test_completion_offers_commands_and_job_names(home):
    home.add_job("backup", command="true")
    assert "_RUNNER_COMPLETE" in home.cli("completion", "zsh").stdout

    def offered(line):
        asked = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        return runner(home, home.path, _RUNNER_COMPLETE="bash_complete", **asked).stdout.split()

    assert (offered("runner his"), offered("runner run b")) == (["plain,history"], ["plain,backup"])


@pytest.mark.slow
def test_list_names_the_zones_if_the_jobs_have_several(home):
    once = {"schedule": "2099-01-01T09:00", "command": "true"}
    home.add_job("a", **once, timezone="Asia/Kolkata")
    assert "2099-01-01 09:00  " in home.cli("list").stdout
    home.add_job("b", **once, timezone="America/New_York")
    rows = home.cli("list").stdout.splitlines()[1:]
    assert [row.split()[3:5] for row in rows] == [["09:00", "IST"], ["09:00", "EST"]]


@pytest.mark.slow
def test_history_gives_the_offsets_if_its_entries_have_several(home):
    for name, zone in (("a", "Asia/Kolkata"), ("b", "America/New_York")):
        home.add_job(name, command="true", timezone=zone)
        home.run(name, "--slot", "2020-01-01T09:00")
    assert "2020-01-01 09:00  ok" in home.cli("history", "a").stdout
    rows = home.cli("history").stdout.splitlines()[1:]
    assert [row.split()[3:5] for row in rows] == [["09:00", "-0500"], ["09:00", "+0530"]]
