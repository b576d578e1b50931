import random

import pytest

from runner.features.oddities.outliers import usual_if_far
from support.agents import alerts
from support.helpers import at, sql


def watched(home, *jobs):
    jobs = [{"name": "a", "schedule": "0 * * * *"} | job for job in jobs]
    home.write_registry(jobs, settings={"alert": "file:alerts"})


def day(number):
    return f"2030-01-{number:02}"


@pytest.mark.parametrize(
    ("fields", "noun"),
    [
        ({"require": {"file": "news"}, "success_within": "90m"}, "success"),
        ({"output_within": "90m"}, "output"),
    ],
)
def test_an_absence_alerts_once_and_ends_with_a_notice(home, fields, noun):
    watched(home, {"command": "cat news || true"} | fields)
    for clock in ("08:00", "09:00", "09:29"):
        home.tick(at(clock))
    assert home.json("status")["ok"] and alerts(home) == []
    for clock in ("09:31", "10:00", "18:00"):
        home.tick(at(clock))
    assert home.json("status", exits=1)["attention"] == ["1 job is stale."]
    assert len(alerts(home)) == 1 and f"no {noun} for 1h31m" in alerts(home)[0]

    home.write("news", "some")
    home.tick(at("19:00"))
    assert home.json("status")["ok"] and [line[0] for line in alerts(home)] == ["🔴", "🟢"]
    (home.path / "news").unlink()
    home.tick(at("20:31"))
    assert len(alerts(home)) == 3


def test_a_pause_does_not_count(home):
    job = {"command": "true", "output_within": "90m"}
    for enabled, clock in ((True, "08:00"), (False, "08:01"), (False, "12:00"), (True, "13:00")):
        watched(home, job | {"enabled": enabled})
        home.tick(at(clock))
        assert home.json("status")["ok"]
    home.tick(at("14:00"))
    assert alerts(home) == []
    home.tick(at("14:31"))
    assert len(alerts(home)) == 1


def test_ticks_stay_idle_until_the_deadline(home):
    watched(home, {"schedule": None, "command": "true", "success_within": "2h"})
    for _ in range(3):
        home.cli("tick", "--wait")
    [(added,)] = sql(home, "SELECT active_since FROM jobs")
    assert float(home.read("var/idle").split("\n")[1]) == pytest.approx(added + 7200, abs=0.01)


def test_a_limit_that_the_schedule_cannot_keep_is_pointed_out(home):
    watched(home, {"schedule": "0 8 * * 1-5", "command": "true", "success_within": "26h"})
    assert "slots are 3d apart" in home.cli("validate").stdout


def test_alert_after_counts_failures_in_a_row(home):
    watched(home, {"command": "exit $(cat code)", "alert_after": 3})
    counts = []
    for hour, code in enumerate("11011110", 10):
        home.write("code", code)
        home.tick(at(f"{hour}:00"))
        counts.append(len(alerts(home)))
    assert counts == [0, 0, 0, 0, 0, 1, 1, 2] and "3 failures in a row" in home.read("alerts")


def test_what_is_worth_a_look_alerts_nobody(home):
    daily = {"schedule": "0 8 * * *"}
    watched(
        home,
        daily | {"name": "gated", "command": "true", "require": {"file": "never"}},
        daily | {"name": "quiet", "command": "true"},
        daily | {"name": "shrinks", "command": "seq $(cat n)"},
        {"name": "waits", "schedule": None, "after": "quiet", "command": "true"},
    )
    for number in range(1, 10):
        home.write("n", "2" if number == 9 else str(300 + 20 * number))
        home.tick(at("08:00", day(number)))
        if number == 2:
            assert home.json("status")["worth_a_look"] == []
    sql(home, "UPDATE runs SET started_at = started_at - 600 WHERE id = 26")
    listed = [": ".join(each.values()) for each in home.json("status")["worth_a_look"]]
    assert [line.partition(", against a usual")[0] for line in listed] == [
        "gated: only skipped for 8d: never does not exist",
        "quiet: run 26 took 10m",
        "shrinks: run 27 printed 3 bytes",
        'waits: it waits for "quiet", silent for 8d',
    ]
    assert "All is well." in (text := home.cli("status").stdout) and "Worth a look:" in text
    assert alerts(home) == []


def test_a_run_is_compared_only_with_runs_of_its_kind(home):
    watched(home, {"schedule": "0 8 * * *", "command": "cat news"})
    for number in range(1, 10):
        home.write("news", "News." if number == 9 else "")
        home.tick(at("08:00", day(number)))
    sql(home, "UPDATE runs SET started_at = started_at - 600 WHERE id = 9")
    assert home.json("status")["worth_a_look"] == []
    sql(home, "UPDATE runs SET silent = true WHERE id = 9")
    assert "run 9 took 10m" in home.json("status")["worth_a_look"][0]["reason"]
    sql(home, "UPDATE runs SET record_only = true WHERE id = 9")
    assert home.json("status")["worth_a_look"] == []


def test_ordinary_noise_is_never_far_and_a_tenfold_change_is():
    rng = random.Random(15)
    for _ in range(2000):
        usual, runs = rng.uniform(10, 10_000), rng.randrange(8, 60)
        values = [usual * rng.lognormvariate(0, 0.3) for _ in range(runs)]
        assert usual_if_far(values, 5) is None
        assert usual_if_far([usual * 12, *values], 5) and usual_if_far([usual / 12, *values], 5)


@pytest.mark.slow
def test_every_surface_gives_the_same_health(home):
    pytest.importorskip("flask")
    from runner.base.home import Home
    from runner.views.operator import Operator
    from runner_builtins.operator.web import make_app

    watched(
        home,
        {"name": "gated", "command": "touch ran; exit 3", "require": {"command": "! ls ran"}},
        {"name": "dry", "command": "true", "output_within": "30m"},
        {"name": "fine", "command": "true"},
        {"name": "report", "schedule": None, "collector": "job_health", "params": {"report": True}},
    )
    home.tick(at("08:00"))
    home.tick(at("09:00"))
    unwell = {"gated": "failing", "dry": "stale"}
    assert {
        each["job"]: each["state"] for each in home.json("status", exits=1)["troubles"]
    } == unwell
    states = {job["name"]: job["health"]["state"] for job in home.json("list")}
    assert states == unwell | {"fine": "well", "report": "well"}
    assert home.json("why", "gated")["story"][0].startswith("It is failing: run ")
    samples = [each for each in home.json("metrics") if each["name"] == "tickrunner_job_ok"]
    assert {each["labels"]["name"] for each in samples if not each["value"]} == unwell.keys()
    report = home.run("report")["output"].splitlines()
    assert [line.split(": ")[:2] for line in report] == [["failed", "gated"], ["stale", "dry"]]
    browser = make_app(Operator(Home(home.path)), "t").test_client()
    overview = browser.get("/?token=t", follow_redirects=True).text
    for name, state in unwell.items():
        badge = f'"badge bad">{state}<'
        assert badge in overview and badge in browser.get(f"/job?name={name}").text
