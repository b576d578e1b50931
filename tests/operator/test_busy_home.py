"""Finding things among 125 jobs and 100,000 runs, in Chromium."""

import json
import time

import pytest

from support.busy_home import FAILURES, fill
from support.helpers import sql, wait_until_settled

pytestmark = pytest.mark.slow

LONG = "backup-of-the-production-database-to-the-second-site-"
OTHERS = {
    "deploy": {"schedule": None, "command": "cat $RUNNER_EVENT"},
    "smoke-test": {"schedule": None, "after": "deploy"},
    "announce": {"schedule": None, "after": "smoke-test", "context_from": "deploy"},
    "morning-digest": {
        "command": None,
        "digest_of": ["sync-postgres", "watch-photos", "check-wiki"],
    },
    "post": {"command": "echo Version 2 is out.", "approval": "deliver", "deliver": "file:out"},
    "report": {"command": "echo Sales are up by 4%.", "deliver": "file:state"},
    "weekly-restore-test": {"schedule": "0 4 * * 0"},
    **{f"{LONG}{part}": {"enabled": False} for part in ("monday", "friday")},
}


@pytest.fixture
def names(home):
    """Something of every kind that the dashboard shows."""
    names = fill(home, 100_000, list(OTHERS))
    registry = json.loads(home.read("registry.json"))
    for job in registry["jobs"]:
        job |= OTHERS.get(job["name"], {})
    home.write("registry.json", json.dumps(registry))
    home.cli("trigger", "deploy", "--key", "push-4f2a", "--data", '{"ref": "refs/heads/main"}')
    wait_until_settled(home)
    home.run("report")
    home.run("post")
    weekly, then = names.index("weekly-restore-test") + 1, int(time.time()) - 5 * 86400
    sql(home, "DELETE FROM runs WHERE job = ? AND slot > ?", weekly, then)
    last = f"(SELECT max(id) FROM runs WHERE job = {weekly})"
    sql(home, f"UPDATE runs SET status = 'failed', reason = 'no snapshot' WHERE id = {last}")
    sql(home, f"UPDATE jobs SET last_result = {last} WHERE id = {weekly}")
    last = "(SELECT last_result FROM jobs WHERE id = 5)"
    sql(home, f"UPDATE runs SET finished_at = started_at + 95 WHERE id = {last}")
    sql(home, "INSERT INTO savings VALUES (3, date(), 412, 506000, 3.71)")
    return names


def test_every_page(home, names, tab):
    troubled = [*(names[place] for place in FAILURES), "report", "weekly-restore-test"]
    assert tab.all(".jobs bdi")[:5] == [*troubled, "post"]
    assert tab.all(".jobs .badge")[:4] == ["failing", "failing", "undelivered", "failing"]
    assert "1 to 50 of 125 jobs" in tab.text(".pager") and "$3.71" in tab.text(".figures")
    assert "Version 2 is out." in tab.text(".question") and "took 1m35s" in tab.text()
    tab.look("overview")
    tab.follow("Next")
    tab.follow("Next")
    assert tab.all(".jobs bdi")[-2:] == list(OTHERS)[-2:]
    tab.look("overview-end")

    tab.follow("Timeline")
    assert tab.all(".timeline bdi")[:4] == troubled and "of 125 jobs" in tab.text(".pager")
    tab.look("timeline")
    tab.page.get_by_label("Filter").fill("WEEKLY")
    tab.page.keyboard.press("Enter")
    tab.sees("All 1", ".filters")
    assert tab.page.locator("tbody .cell.bad").count() == 0 and "Sun" in tab.text("tbody")
    tab.follow("7 days")
    tab.look("timeline-week")
    tab.page.locator("tbody .cell.bad").last.click()
    tab.sees("no snapshot", ".facts")

    tab.go(f"/job?name={names[2]}")
    assert [each.split()[0] for each in tab.all("figcaption")] == ["Time", "Cost"]
    tab.look("job")
    newest = tab.all(".runs a")
    tab.follow("Older")
    assert len({*newest, *tab.all(".runs a")}) == 100
    tab.follow("Failures")
    assert set(tab.all(".runs .badge")) == {"failed"}
    tab.go(f"/job?name={troubled[0]}")
    tab.look("job-failing")

    tab.follow("Flow")
    chain = next(each for each in tab.all(".feeds") if "deploy" in each)
    assert "runs after smoke-test" in chain and "gathers" in tab.text()
    assert tab.page.locator(".feeds svg > path").count() == 7
    tab.look("flow")
    tab.follow("Events")
    tab.sees("push-4f2a", "main")
    tab.look("events")
    tab.page.get_by_role("link", name="run ").click()
    tab.sees('"ref": "refs/heads/main"', "pre")
    tab.look("run")
    tab.follow("Outbox")
    tab.sees("Sales are up", "main")
    tab.look("outbox")
