"""Jobs that exit 0 without having done their work, and jobs that are really well."""

import json
import os
import random
from datetime import date, timedelta

import pytest

from fakes.models import call
from support.agents import PRICES, alerts
from support.helpers import at, lines

FEED = b'<rss version="2.0"><channel><item><title>Old news</title></item></channel></rss>'
SHAPE = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}


def false_successes(rng, site):
    """For each kind: the job, and what `why` must say of it."""
    size, title = rng.randrange(2, 900), rng.choice(["502 Bad Gateway", "Access denied"])
    site.pages["/page"] = 200, {}, f"<html><title>{title}</title></html>".encode()
    site.pages["/feed"] = 200, {"Content-Type": "application/xml"}, FEED

    def backup(command, file):
        return {"command": command, "expect": [{"file": file, "min_bytes": 1000}]}

    def says(text, **check):
        return {"command": ["echo", text], "expect": [check]}

    def agent(prompt, **check):
        return {"prompt": prompt, "model": "openai:m", "expect": [check]}

    feed = {"collector": "feed", "params": {"url": f"{site.url}/feed", "first_run": "silent"}}
    fetch = f"import urllib.request as r; print(r.urlopen('{site.url}/page').read().decode())"
    return {
        "empty backup": (backup("false | cat > empty", "empty"), "found 0 bytes"),
        "cut backup": (backup(f"head -c {size} /dev/zero > cut", "cut"), f"found {size} bytes"),
        "stale backup": (backup("chmod 600 stale", "stale"), "stale, which was written"),
        "renamed backup": (backup("cp -p stale new", "new"), "new, which was written"),
        "misplaced backup": (backup("cp stale elsewhere", "db-{date}-*"), "found no file at"),
        "corrupt backup": (
            {"command": "cp stale a.gz", "expect": [{"command": "gzip -t a.gz"}]},
            "`gzip -t a.gz` to succeed, but found exit code 1",
        ),
        "error page": ({"command": ["python3", "-c", fetch], "expect": {"lacks": "<html"}}, title),
        "no rows": (says("0 rows", matches="^[1-9]"), 'found "0 rows"'),
        "malformed JSON": (says('{"n": 1,', schema=SHAPE), "text that is not JSON"),
        "wrong JSON": (says('{"n": "1"}', schema=SHAPE), "at $.n, '1' is not of type 'integer'"),
        "refusal": (agent("Refuse.", lacks="(?i)i can.t"), "I can't help"),
        "claimed write": (agent("Claim.", tool="write_file"), "found no tool call"),
        "failed write": (agent("Try.", tool="write_file"), "that it failed"),
        "dead feed": (feed | {"output_within": "90m"}, "no output for 2h"),
        "shut gate": (
            {"command": "true", "require": [{"file": "never"}], "success_within": "90m"},
            "never does not exist. It has had no success for 2h",
        ),
        "upstream that never fires": (
            {"schedule": None, "after": "quiet", "command": "true", "success_within": "90m"},
            'it comes after "quiet", which was silent',
        ),
    }


def reply(body):
    text = json.dumps(body)
    if "Try." in text and "not writable" not in text:
        return call("write_file", path="registry.json", content="")
    return "Sorry, I can't help with that." if "Refuse." in text else "I have saved the file."


@pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=pytest.mark.slow) for n in (2, 3))])
def test_each_false_success_is_caught_and_explained(home, site, models, seed):
    rng, models.reply = random.Random(seed), reply
    kinds = false_successes(rng, site)
    os.utime(home.write("stale", "x" * 2000), (1, 1))
    jobs = [{"name": name, "schedule": "0 8 * * *"} | job for name, (job, _) in kinds.items()]
    jobs.append({"name": "quiet", "schedule": "0 8 * * *", "command": "true"})
    rng.shuffle(jobs)
    defaults = {"deliver": "file:out", "save_to": "state/saved"}
    home.write_registry(
        jobs, defaults=defaults, settings={"prices": PRICES, "alert": "file:alerts"}
    )
    home.tick(at("08:00"))
    home.tick(at("10:01"))

    assert {each["job"] for each in home.json("status", exits=1)["troubles"]} == kinds.keys()
    assert lines(home, "out") == lines(home, "state/saved") == []
    for name, (_, said) in kinds.items():
        assert said in " ".join(home.json("why", name)["story"]), name
        assert home.read("alerts").count(f'"{name}"') == 1, name


@pytest.mark.slow
def test_a_healthy_month_raises_nothing(home):
    rng = random.Random(30)
    weekdays = {"command": 'test "$(date -d "$RUNNER_SLOT" +%u)" -lt 6'}
    jobs = [
        {
            "name": "backup",
            "command": "head -c $(cat size) /dev/zero > b-${RUNNER_SLOT%%T*}",
            "expect": [{"file": "b-{date}", "min_bytes": 1000}],
        },
        {"name": "news", "command": "cat news", "output_within": "4d"},
        {"name": "summary", "schedule": None, "after": "news", "command": "cat $RUNNER_CONTEXT"},
        {"name": "office", "command": "echo in", "require": [weekdays], "success_within": "4d"},
        {"name": "same", "command": "echo same", "only_if_changed": True},
        {"name": "weekly", "schedule": "0 8 * * SUN", "command": "date", "success_within": "8d"},
    ]
    jobs[2]["success_within"] = "4d"
    defaults = {"success_within": "26h"}
    jobs = [{"schedule": "0 8 * * *"} | job for job in jobs]
    home.write_registry(jobs, defaults=defaults, settings={"alert": "file:alerts"})
    for number in range(31):
        has_news = number % 3 == 0 or rng.random() < 0.5
        home.write("size", str(rng.randrange(50_000, 90_000)))
        home.write("news", "a headline\n" * rng.randrange(10, 40) * has_news)
        for clock in ("08:00", "20:00"):
            home.tick(at(clock, (date(2030, 1, 7) + timedelta(number)).isoformat()))
        status = home.json("status")
        assert (status["troubles"], status["worth_a_look"], alerts(home)) == ([], [], [])
    assert [each["status"] for each in home.history("backup")][:30] == ["ok"] * 30
