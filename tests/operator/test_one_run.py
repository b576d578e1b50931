"""Looking at single runs and messages, and acting on them."""

import time
from datetime import UTC, datetime

import pytest

from runner.api import Operator, RunnerError
from runner.base.home import Home
from support.helpers import at, lines, sql, wait_until_settled

DAY = "2024-01-08"


def test_a_run_is_repeated_for_its_own_slot_or_event(home):
    home.add_job("a", schedule="0 8 * * *", command="echo $RUNNER_SLOT")
    home.add_job("b", command="cat $RUNNER_EVENT")
    home.tick(at("08:00", DAY))
    again = home.run("a", "--again", "1")
    assert (again["output"], again["past"]) == (at("08:00", DAY), True)
    event = home.json("trigger", "b", "--data", "the payload")
    wait_until_settled(home)
    assert "the payload" in home.run("b", "--again", str(event["id"]))["output"]
    assert '"b" has no run 1' in home.cli("run", "b", "--again", "1", exits=None).stderr


@pytest.mark.slow
def test_a_run_with_options_is_not_repeated_without_them(home):
    home.add_job("a", command="echo hi", deliver="file:out")
    home.run("a", "--no-deliver")
    with pytest.raises(RunnerError, match="run 1 was started with options"):
        Operator(Home(home.path)).start("a", again=1)
    assert "only with --json" in home.cli("run", "a", "--again=1", "--no-deliver", exits=2).stderr
    assert (len(home.history()), lines(home, "out")) == (1, [])


def test_a_reason_has_no_colour_codes_and_no_secret_that_they_split(home):
    home.write(".env", "API_TOKEN=abcdefgh12345678\n").chmod(0o600)
    command = r"printf '\033[31mbad abcdefgh\033[1m12345678\n\033[0m\n' >&2; exit 1"
    home.add_job("a", command=command)
    reason = home.run("a")["reason"]
    assert reason.startswith("exit code 1: bad ") and "1234" not in reason and "\x1b" not in reason
    home.add_job("b", command=r"printf '\033[31mbad\n\033[0m\n' >&2; exit 1")
    assert home.run("b")["reason"] == "exit code 1: bad"
    sql(home, "UPDATE runs SET reason = ?", "\x1b[31mas stored before\x1b[0m")
    assert "a: as stored before\n" in home.cli("status", exits=1).stdout


def test_the_timeline_has_missed_slots_where_they_were_due(home):
    hour = int(time.time()) // 3600 * 3600

    def time_at(hours):
        return datetime.fromtimestamp(hour + hours * 3600, UTC).isoformat()

    hours = ",".join(time_at(each)[11:13] for each in (-6, -5, -4, -2, 2))
    home.add_job("a", schedule=f"0 {hours} * * *", command="true", max_late="1m")
    home.tick(time_at(-6))
    home.tick(time_at(0))
    drawn = Operator(Home(home.path)).timeline(["a"], 3600, 24, 8)
    cells = dict(zip(drawn["steps"], drawn["jobs"]["a"], strict=True))
    seen = [
        [*cells[time_at(each)]["outcomes"], cells[time_at(each)]["coming"]] for each in range(-6, 3)
    ]
    missed, nothing = ["missed", 0], [0]
    assert seen == [["ok", 0], missed, missed, nothing, missed, nothing, nothing, nothing, [1]]


@pytest.mark.slow
def test_outbox_lists_the_oldest_and_counts_the_rest(home):
    home.cli("send", "file:state", "hi", exits=1)
    for _ in range(6):
        columns = "key, target, status, queued_at, content"
        sql(home, f"INSERT INTO messages ({columns}) SELECT {columns} FROM messages")
    shown = home.cli("outbox").stdout.splitlines()
    assert (len(shown), shown[-1]) == (32, "And 34 more; `--limit 0` shows all.")
    assert (
        len(home.json("outbox"))
        == 64
        == len(home.cli("outbox", "--limit", "0").stdout.splitlines()) - 1
    )


@pytest.mark.slow
def test_a_fresh_operator_sees_every_edit_and_the_end_of_a_pause(home, monkeypatch):
    home.add_job("a", schedule="@daily", command="true", paused_until="2099-01-01T00:00Z")
    time.sleep(0.05)  # A file that has only just changed is always read again.
    operator = Operator(Home(home.path))
    assert operator.why("a")["present"] == ["It is paused until Thu 2099-01-01 00:00 UTC."]
    assert operator.fresh().outlook(24, 2, start=4070908800 - 86400)["jobs"][0]["cells"] == [0, 1]
    with monkeypatch.context() as later:
        later.setattr(time, "time", lambda: 4070908800)
        assert operator.fresh().show("a")["state"] == "active"
    assert operator.fresh().show("a")["state"] == "paused"
    home.add_job("b", command="true")
    assert [job["name"] for job in operator.fresh().jobs()] == ["a", "b"]
