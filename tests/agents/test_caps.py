"""Turns, budgets, fallbacks and cooldowns."""

import os
import random
import signal

import pytest

from fakes.models import HANG, Say, call, error
from support.agents import agent_jobs, alerts, both_protocols, ending
from support.helpers import at, is_alive, lines, ps, slow, wait_until


@pytest.mark.slow
@both_protocols
def test_a_model_that_asks_for_tools_forever_stops_at_its_turns(home, models, model):
    models.reply = lambda _: call("list_files")
    agent_jobs(home, {"model": model, "max_turns": 4, "retries": 2})
    [entry] = home.tick(at("08:00"))
    assert (ending(entry), entry["usage"]["turns"], len(models.bodies)) == (
        ("failed", "max_turns"),
        4,
        4,
    )
    assert entry["usage"]["cost_usd"] == pytest.approx(sum(models.bill)) and len(alerts(home)) == 1


@pytest.mark.slow
@pytest.mark.parametrize("shared", ["daily_budget_usd", "monthly_budget_usd"])
def test_no_budget_is_passed_whatever_the_replies_and_however_many_run_at_once(
    home, models, shared
):
    rng, models.bytes_per_token = random.Random(shared), 1
    home.write("state/big", "日本語 " * 3000)

    def reply(_):
        tool = rng.choice([("list_files", {}), ("read_file", {"path": "state/big"})])
        return Say("text", tokens=rng.choice([5, 300, 4000, 10**6]), calls=[tool])

    models.reply = reply
    budgets = {f"job {n}": rng.choice([0.02, 0.1, 0.3, 0.5]) for n in range(6)}
    jobs = [
        {"name": name, "max_budget_usd": budget, "model": rng.choice(["openai:m", "anthropic:m"])}
        for name, budget in budgets.items()
    ]
    agent_jobs(
        home, *({"max_turns": 500} | job for job in jobs), max_parallel_agents=6, **{shared: 0.6}
    )
    entries = home.tick(at("08:00"))

    assert {ending(entry) for entry in entries} == {("failed", "budget")}
    assert 0.45 < sum(models.bill) <= 0.6
    costs = {entry["job"]: entry["usage"]["cost_usd"] for entry in entries if entry["usage"]}
    assert all(cost <= budgets[job] for job, cost in costs.items())
    assert sum(costs.values()) == pytest.approx(sum(models.bill))
    assert home.json("costs")["by_day"][0]["cost_usd"] == pytest.approx(sum(models.bill))


@pytest.mark.slow
def test_a_days_budget_returns_the_next_day_and_its_refusals_share_one_alert(home, models):
    models.script.append(Say("long", tokens=10**6))
    agent_jobs(home, {}, {"name": "b"}, daily_budget_usd=0.05, max_parallel_agents=1)
    assert [entry["status"] for entry in home.tick(at("23:00"))] == ["failed", "ok"]
    assert "cut off" in home.read("out") and len(alerts(home)) == 1
    assert [entry["status"] for entry in home.tick(at("00:00", "2030-01-08"))] == ["ok", "ok"]
    assert "The daily budget lets jobs run again" in alerts(home)[1]


def test_an_unpriced_model_is_refused_under_an_explicit_budget(home, models):
    agent_jobs(home, {"model": "openai:unheard-of", "max_budget_usd": 5})
    entry = home.run("a")
    assert ending(entry) == ("failed", "unpriced_model") and "settings.prices" in entry["reason"]
    assert models.requests == []


@pytest.mark.slow
def test_known_models_are_priced_offline_and_openrouter_by_its_own_word(home, models):
    models.script += ["hi", Say("hi", cost=0.0123)]
    agent_jobs(
        home, {"model": "anthropic:claude-sonnet-4-6"}, {"name": "b", "model": "openrouter:x/y"}
    )
    assert home.run("a")["usage"]["cost_usd"] == pytest.approx(models.bill[0])
    assert home.run("b")["usage"]["cost_usd"] == pytest.approx(0.0123)


@pytest.mark.cold
@pytest.mark.slow
def test_a_killed_run_keeps_what_it_spent_and_the_worst_case_of_its_last_request(home, models):
    models.script += [call("shell", command="echo $PPID > agent"), HANG]
    agent_jobs(home, {"enabled_toolsets": "terminal"})
    home.tick(at("08:00"), wait=False)
    wait_until(lambda: len(models.bodies) == 2)
    worker = int(ps(int(home.read("agent")), "ppid"))
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: not is_alive(worker))
    home.tick(at("08:01"))
    [total] = home.json("costs")["by_job"]
    assert (home.history()[0]["status"], total["turns"]) == ("interrupted", 1)
    assert total["cost_usd"] - total["unconfirmed_usd"] == pytest.approx(models.bill[0])
    assert total["unconfirmed_usd"] > 0.1


@pytest.mark.slow
def test_a_spent_quota_gives_one_notice_and_a_lasting_cooldown_and_spares_scripts(home, models):
    models.reply = lambda _: error(402, "Insufficient credits")
    agents = [{"name": f"agent {n}", "command": f"echo news {n}"} for n in range(30)]
    scripts = [{"name": f"script {n}", "command": "echo hi", "no_agent": True} for n in range(5)]
    agent_jobs(home, {"schedule": "20 * * * *", "name": "later"}, *agents, *scripts)
    home.tick(at("08:00"))
    [later] = home.tick(at("08:20"))
    assert ending(later) == ("failed", "cooldown") and len(models.bodies) <= 2
    assert lines(home, "out") == ["hi"] * 5
    [notice] = alerts(home)
    assert "Insufficient credits" in notice

    models.reply = lambda _: "summary"
    assert home.run("agent 7")["status"] == "ok" and "news 7" in models.prompt()
    assert len(alerts(home)) == 2


@pytest.mark.parametrize(
    "trouble",
    [*slow(HANG), error(429), *slow(error(529), error(200))],
    ids=["hang", "limit", "overload", "as a 200"],
)
def test_the_fallback_gets_its_turn_and_the_next_run_goes_straight_to_it(home, models, trouble):
    models.reply = lambda body: trouble if body["model"] == "m" else "summary"
    job = {"fallback_models": ["openai:spare"], "max_budget_usd": 0.05, "model_timeout": 2}
    agent_jobs(home, job | {"schedule": "0,1 8 * * *"})
    entries = home.tick(at("08:00:30")) + home.tick(at("08:01"))
    assert [(entry["status"], entry["usage"]["model"]) for entry in entries] == [
        ("ok", "openai:spare")
    ] * 2
    assert models.asked == ["m", "spare", "spare"]


@pytest.mark.slow
def test_without_a_fallback_no_other_model_is_asked(home, models):
    models.script += [error(429, **{"Retry-After": "0"}), HANG]
    agent_jobs(home, {"model_timeout": 2})
    assert (ending(home.run("a")), models.asked) == (("failed", "no_answer"), ["m", "m"])


@pytest.mark.slow
def test_a_refused_request_is_not_a_reason_to_fall_back(home, models):
    models.script.append(error(400, "too long"))
    agent_jobs(home, {"fallback_models": ["openai:spare"]})
    entry = home.run("a")
    assert "too long" in entry["reason"] and (models.asked, entry["usage"]) == (["m"], None)
