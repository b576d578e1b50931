"""Runs on another home, through a queue that needs no database. tests/cluster has PostgreSQL's."""

from pathlib import Path

import pytest

from fakes.models import Say
from support.agents import PRICES, alerts, ending
from support.chats import connect
from support.helpers import HOLD, at, held_pids, is_alive, lines, start, wait_until

SETTINGS = {"disabled_plugins": ["cluster"], "prices": PRICES}


@pytest.fixture
def host(home, new_home):
    host = new_home("one")
    host.write_registry([], settings=SETTINGS)
    for each in (home, host):
        each.add_plugin(Path(__file__).with_name("folder_queue.py"))
    return host


def remote_jobs(home, *jobs, **settings):
    """For the queue gpu, at 08:00. They deliver to the file `out`, and alert to `alerts`."""
    home.write_registry(
        [{"name": "a"} | job for job in jobs],
        defaults={"schedule": "0 8 * * *", "queue": "gpu", "deliver": "file:out"},
        settings=SETTINGS | {"alert": "file:alerts"} | settings,
    )


def round_trip(home, host, clock):
    """Hands over what is due, runs it on the host, and collects the reports."""
    home.tick(at(clock))
    host.cli("serve", "gpu")
    home.tick(at(f"{clock}:30"))
    return home.history()[0]


def test_a_run_uses_the_hosts_script_and_secret_and_is_delivered_from_here(home, host):
    host.write("scripts/x.sh", 'echo "$KEY in ${RUNNER_HOME##*/}"; echo "${#KEY} long" >&2')
    host.write(".env", "KEY=its-own-secret\n")
    remote_jobs(home, {"script": "x.sh", "secrets": "KEY"})
    entry = round_trip(home, host, "08:00")
    assert (entry["status"], entry["queue"], entry["host"]) == ("ok", "gpu", "one")
    assert (lines(home, "out"), lines(host, "out")) == (["[redacted] in one"], [])
    assert home.json("logs", "a")["stderr"] == "14 long\n"
    assert "started on one" in home.cli("why", "a", "--at", at("08:00")).stdout


def test_a_failure_is_retried_from_here_and_alerts_once(home, host):
    remote_jobs(home, {"command": "echo >> tries; exit 3", "retries": 1, "retry_delay": 0})
    assert round_trip(home, host, "08:00")["status"] == "queued" and alerts(home) == []
    entry = round_trip(home, host, "08:01")
    assert (entry["status"], entry["attempt"], len(lines(host, "tries"))) == ("failed", 2, 2)
    [alert] = alerts(home)
    assert "exit code 3" in alert


def test_cancel_stops_a_run_on_its_host(home, host):
    remote_jobs(home, {"command": HOLD, "retries": 3})
    home.tick(at("08:00"))
    with start(host, "serve", "gpu"):
        [pid] = held_pids(host)
        said = home.cli("cancel", "a", exits=None).stdout
        survived = is_alive(pid)
        host.write("go", "")
    assert "cancelled on one" in said and not survived
    assert [entry["status"] for entry in home.history()] == ["cancelled"]


@pytest.mark.parametrize(("command", "code"), [("cancel", "cancelled"), ("pause", "paused")])
def test_a_waiting_run_is_withdrawn(home, host, command, code):
    remote_jobs(home, {"command": "touch ran"})
    home.tick(at("08:00"))
    home.cli(command, "a")
    assert ending(round_trip(home, host, "08:01")) == ("cancelled", code)
    assert not (host.path / "ran").exists()


def test_an_edit_takes_a_waiting_run_back(home, host):
    remote_jobs(home, {"command": "echo hi", "queue": "gpuu"})
    assert ending(home.tick(at("08:00"))[0]) == ("queued", "no_worker")
    assert "no worker listens" in home.cli("status", exits=1).stdout
    home.cli("edit", "a", "--queue", "gpu")
    host.cli("serve", "gpuu")
    assert host.history() == []
    entry = round_trip(home, host, "08:01")
    assert (entry["attempt"], entry["queue"], lines(home, "out")) == (1, "gpu", ["hi"])


@pytest.mark.slow
def test_a_checkpoint_and_an_after_input_travel(home, host):
    count = 'n=$(($(cat "$RUNNER_CHECKPOINT") + 1)); echo $n | tee "$RUNNER_CHECKPOINT"'
    remote_jobs(
        home,
        {"schedule": "0,2 8 * * *", "command": count},
        {"name": "b", "after": "a", "schedule": False, "command": "cat $RUNNER_CONTEXT >> seen"},
    )
    for clock in ("08:00", "08:01", "08:02", "08:03"):
        round_trip(home, host, clock)
    assert lines(host, "seen") == lines(home, "out") == ["1", "2"]


@pytest.mark.slow
def test_an_agent_spends_this_homes_budget(home, host, models):
    connect(host, models)
    agent = {"schedule": "0 * * * *", "prompt": "Report.", "model": "openai:m"}
    remote_jobs(home, agent, daily_budget_usd=0.05)
    models.script.append(Say("long", tokens=10**6))
    assert round_trip(home, host, "08:00")["usage"]["turns"] == 1
    refused = round_trip(home, host, "09:00")
    assert ending(refused) == ("failed", "budget") and "daily_budget_usd" in refused["reason"]
    costs = home.json("costs", "--since", "2030-01-01", "--until", "2030-02-01")
    assert 0.04 < costs["cost_usd"] == pytest.approx(sum(models.bill)) and sum(models.bill) <= 0.05


def test_a_run_that_waits_in_its_queue_past_max_late_is_taken_back(home, host):
    remote_jobs(home, {"command": "echo >> ran", "max_late": "5m"})
    home.tick(at("08:00"))
    home.tick(at("08:06"))
    host.cli("serve", "gpu")
    assert ending(home.history()[0]) == ("missed", "too_late") and lines(host, "ran") == []
    assert "missed its slot" in alerts(home)[0]


@pytest.mark.cold
@pytest.mark.slow
def test_a_run_ends_when_its_worker_is_killed_and_nobody_cleans_up(home, host):
    remote_jobs(home, {"command": f"trap '' TERM; {HOLD}"})
    home.tick(at("08:00"))
    with start(host, "serve", "gpu") as worker:
        [script] = held_pids(host)
        worker.kill()
    wait_until(lambda: not is_alive(script))


def test_a_child_that_a_remote_run_leaves_behind_lives_on(home, host):
    remote_jobs(home, {"command": f"sh -c '{HOLD}' >/dev/null 2>&1 &"})
    assert round_trip(home, host, "08:00")["status"] == "ok"
    [child] = held_pids(host)
    assert is_alive(child)
    host.write("go", "")
    wait_until(lambda: not is_alive(child))
