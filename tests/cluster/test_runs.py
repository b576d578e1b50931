import pytest

from fakes.models import Say, error
from runner.testing import ScratchHome
from support.agents import PRICES, alerts, ending
from support.chats import connect
from support.helpers import HOLD, at, held_pids, is_alive, lines, outcomes, wait_until
from support.postgres import query

COUNT = 'n=$(($(cat "$RUNNER_CHECKPOINT") + 1)); echo $n >"$RUNNER_CHECKPOINT"; echo "count $n"'


@pytest.mark.slow
def test_scripts_and_secrets_are_the_hosts_own_and_stay_there(home, cluster, receiver, site):
    one = cluster.worker()
    one.write("scripts/x.sh", 'echo "$KEY in ${RUNNER_HOME##*/}"; echo "${#KEY} long" >&2')
    one.write(".env", f"{one.read('.env')}KEY=its-own-secret\n")
    hook = f"webhook:{receiver.url}/hook"
    cluster.jobs({"script": "x.sh", "secrets": "KEY", "deliver": hook, "ping_url": site.url})
    assert home.json("validate")["problems"] == []
    one.stop()
    home.tick(at("08:00"))
    [(errand,)] = query(cluster.url, "SELECT errand FROM attempts")
    assert b"x.sh" in errand and b"127.0.0.1" not in errand

    one.start()
    entry = cluster.tick_until("ok")
    assert (entry["queue"], entry["host"], entry["exit_code"]) == ("gpu", "one", 0)
    assert [message.text for message in receiver.messages] == ["[redacted] in one"]
    assert home.json("logs", "a")["stderr"] == "14 long\n"
    assert [request.path.split("?")[0] for request in site.requests] == ["/start", "/"]
    assert "on one" in home.cli("history").stdout
    assert "started on one" in home.cli("why", "a", "--at", at("08:00")).stdout


@pytest.mark.slow
def test_checkpoints_inputs_and_files_travel_and_a_finished_run_blocks_no_slot(home, cluster):
    one, two = cluster.worker("one"), cluster.worker("two", "other")
    attach = 'cp $RUNNER_CONTEXT $RUNNER_OUTPUT_DIR/x.txt; echo "MEDIA:$RUNNER_OUTPUT_DIR/x.txt"'
    cluster.jobs(
        {"schedule": "* * * * *", "command": f"{HOLD}; {COUNT}"},
        {
            "name": "b",
            "after": "a",
            "schedule": False,
            "queue": "other",
            "command": f"cat $RUNNER_CONTEXT >> seen; {attach}",
        },
        {"name": "c", "after": "b", "schedule": False, "queue": False, "command": "echo here"},
    )
    home.tick(at("08:00"))
    one.write("go", "")
    wait_until(lambda: [entry["status"] for entry in one.history()] == ["ok"])
    assert home.history("a")[0]["status"] != "ok"
    wait_until(lambda: not home.tick(at("08:01")) and cluster.delivered().count("here") == 2)
    assert outcomes(home, "a") == [("08:00", "ok"), ("08:01", "ok")]
    assert lines(two, "seen") == ["count 1", "count 2"] and "x.txt" in home.read("out")


@pytest.mark.slow
def test_a_failure_is_retried_from_here_and_alerts_once(home, cluster):
    one = cluster.worker()
    cluster.jobs({"command": "echo >> tries; echo no >&2; exit 3", "retries": 1, "retry_delay": 0})
    home.tick(at("08:00"))
    entry = cluster.tick_until("failed")
    assert (entry["attempt"], entry["exit_code"], len(lines(one, "tries"))) == (2, 3, 2)
    assert len(alerts(home)) == 1 and "exit code 3: no" in alerts(home)[0]


@pytest.mark.slow
def test_a_host_refuses_what_it_cannot_do_as_asked(home, cluster):
    one = cluster.worker(disabled_plugins=["sandbox"])
    one.write(
        "plugins/own.py",
        'from runner.api import collector\nown = collector("own")(lambda ctx: "mine")',
    )
    cluster.jobs(
        {"command": "touch ran", "sandbox": True},
        {"name": "typo", "collector": "owm"},
        {"name": "own", "collector": "own"},
    )
    home.tick(at("08:00"))
    assert '"sandbox"' in cluster.tick_until("failed")["reason"] and not lines(one, "ran")
    assert 'did you mean "own"' in cluster.tick_until("failed", job="typo")["reason"]
    assert cluster.tick_until("ok", job="own") and cluster.delivered() == ["mine"]


@pytest.mark.slow
def test_an_agent_spends_this_homes_budget_and_its_collected_text_outlives_a_failure(
    home, cluster, models
):
    one = cluster.worker(prices=PRICES)
    connect(one, models)
    job = {"schedule": "0 * * * *", "command": COUNT, "prompt": "Report.", "model": "openai:m"}
    cluster.jobs(job, daily_budget_usd=0.05)
    models.script += [error(400), Say("long", tokens=10**6)]
    home.tick(at("08:00"))
    cluster.tick_until("failed")
    for clock in ("09:00", "10:00"):
        wait_until(lambda now=clock: not home.tick(at(now)) and home.history()[0]["finished_at"])

    refused, resumed, _ = home.history()
    assert "count 1" in models.prompt() and resumed["usage"]["turns"] == 1
    assert ending(refused) == ("failed", "budget") and "daily_budget_usd" in refused["reason"]
    costs = home.json("costs", "--since", "2030-01-01", "--until", "2030-02-01")
    assert 0.04 < costs["cost_usd"] == pytest.approx(sum(models.bill)) and sum(models.bill) <= 0.05


@pytest.mark.slow
def test_without_a_worker_a_run_waits_visibly_and_follows_an_edit(home, cluster):
    cluster.worker()
    cluster.jobs({"schedule": "0,5 8 * * *", "command": "echo hi", "queue": "gpuu", "max_runs": 1})
    assert ending(home.tick(at("08:00"))[0]) == ("queued", "no_worker")
    assert "no worker listens" in home.cli("status", exits=1).stdout
    assert "runner worker" in home.cli("why", "a", "--at", at("08:00")).stdout
    home.cli("edit", "a", "--queue", "gpu")
    assert query(cluster.url, "SELECT state FROM attempts") == [("withdrawn",)]
    entry = cluster.tick_until("ok")
    assert (entry["attempt"], entry["queue"], cluster.delivered()) == (1, "gpu", ["hi"])


@pytest.mark.parametrize(("command", "code"), [("cancel", "cancelled"), ("pause", "paused")])
@pytest.mark.slow
def test_a_waiting_run_is_withdrawn(home, cluster, command, code):
    cluster.jobs(
        {"command": "touch ran"}, {"name": "later", "schedule": "2 8 * * *", "command": "true"}
    )
    home.tick(at("08:00"))
    home.cli(command, "a")
    assert ending(home.history("a")[0]) == ("cancelled", code)
    one = cluster.worker(max_parallel=1)
    cluster.tick_until("ok", "08:02", "later")
    assert not (one.path / "ran").exists()


@pytest.mark.slow
def test_cancel_stops_a_run_on_its_host(home, cluster):
    one = cluster.worker()
    cluster.jobs({"command": HOLD, "retries": 3})
    home.tick(at("08:00"))
    [pid] = held_pids(one)
    cluster.tick_until("running")
    assert "a on one" in home.cli("status", exits=None).stdout
    assert "cancelled on one" in home.cli("cancel", "a").stdout and not is_alive(pid)


@pytest.mark.slow
def test_two_homes_share_a_worker_though_their_jobs_share_a_name(home, cluster, tmp_path):
    one, other = cluster.worker(), ScratchHome(tmp_path / "other")
    cluster.jobs({"command": HOLD})
    for name in ("registry.json", ".env"):
        other.write(name, home.read(name))
    for each in (home, other):
        each.tick(at("08:00"), wait=False)
    pids = held_pids(one, 2)
    other.cli("cancel", "a")
    assert sorted(map(is_alive, pids)) == [False, True]
    assert one.json("status")["ok"]


@pytest.mark.slow
def test_budget_that_a_waiting_run_holds_is_not_waited_for(home, cluster, models):
    agent = {"prompt": "Report.", "model": "openai:m"}
    local = {"name": "local", "schedule": "5 8 * * *", "queue": False}
    cluster.jobs(agent, agent | local, daily_budget_usd=1, prices=PRICES)
    home.tick(at("08:00"))
    [entry] = home.tick(at("08:05"))
    assert ending(entry) == ("failed", "budget") and "$1.00 is set aside" in entry["reason"]
    home.cli("cancel", "a")
    assert home.json("costs", "--since", "2030-01-01", "--until", "2030-02-01")["by_job"] == []


@pytest.mark.parametrize(
    "password", ["Xy@SecretTail", "Xy/SecretTail", "12/SecretTail", "%SecretTail"]
)
def test_a_password_that_breaks_the_url_is_not_quoted(home, password):
    home.write_registry([], settings={"database_url": "${URL}"})
    home.write(".env", f"URL=postgresql://127.0.0.1:{password}@127.0.0.1/x\n")
    said = home.cli("worker", "--queue", "gpu", exits=1).stderr
    assert "percent-encode" in said and "SecretTail" not in said


@pytest.mark.slow
def test_run_by_hand_waits_for_the_host(home, cluster):
    cluster.worker()
    cluster.jobs({"command": COUNT, "enabled": False})
    assert home.run("a", "--no-deliver")["output"] == "count 1" and not cluster.delivered()
    done = home.cli("run", "a")
    assert done.stdout == "count 1\n" and "ok on one" in done.stderr
    assert home.run("a")["output"] == "count 2" and cluster.delivered() == ["count 1", "count 2"]


def test_a_queue_needs_a_database_and_a_name(home):
    home.add_job("a", command="true", queue="gpu")
    home.add_job("b", command="true", queue="two words")
    said = home.cli("validate", exits=1).stdout
    assert 'needs "database_url"' in said and "a queue's name" in said
    assert "database_url" in home.cli("worker", "--queue", "gpu", exits=1).stderr
