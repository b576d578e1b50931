import json
import os
import subprocess

import pytest

from fakes.models import error
from fakes.service import json_answer
from support.chats import QUICK, connect, texts
from support.helpers import at, lines, wait_until


@pytest.fixture
def cook(home, models, telegram):
    def cook(recipe):
        connect(home, telegram, TELEGRAM_HOME_CHANNEL=telegram.chat)
        home.write_registry([], settings=QUICK | {"alert": "file:alerts"})
        home.cli("resume", *home.json("init", "--recipe", recipe)["added"])

    return cook


@pytest.mark.slow
def test_the_blog_watcher_is_silent_without_news(home, cook, site, models, telegram):
    feed = b'<rss version="2.0"><channel><item><title>First post</title></item></channel></rss>'
    site.pages["/"] = (200, {"Content-Type": "application/xml"}, feed)
    cook("blog-watcher")
    home.cli("edit", "blog-watcher", "--param", f"url={site.url}")
    assert [home.tick(at(clock))[0]["silent"] for clock in ("08:00", "10:00")] == [False, True]
    assert (len(models.bodies), texts(telegram)) == (
        1,
        ["summary"],
    ) and "First post" in models.prompt()


def github(request):
    page = int(json.loads(request.body)["variables"]["after"] or 0)
    rollup = {"state": "FAILURE"} if page else None
    node = {
        "number": page + 1,
        "title": "Fix",
        "url": "u",
        "isDraft": False,
        "reviewDecision": None,
    }
    node |= {"createdAt": "2030-01-01T00:00:00Z", "author": {"login": "ada"} if page else None}
    node |= {"mergeable": "CONFLICTING" if page else "MERGEABLE"}
    node |= {"commits": {"nodes": [{"commit": {"statusCheckRollup": rollup}}]}}
    found = {"pageInfo": {"hasNextPage": not page, "endCursor": "1"}, "nodes": [node]}
    return json_answer(200, {"data": {"repository": {"pullRequests": found}}})


@pytest.mark.slow
def test_the_pull_request_digest_goes_to_slack_and_is_confirmed(
    home, cook, site, models, slack, telegram
):
    site.pages["/"] = github
    connect(
        home,
        slack,
        SLACK_HOME_CHANNEL=slack.chat,
        GITHUB_TOKEN="t" * 20,
        GITHUB_GRAPHQL_URL=site.url,
    )
    cook("pr-digest")
    assert home.tick(at("08:00", "2030-01-06")) == []
    home.tick(at("08:00"))
    assert "#1 Fix (by a deleted user, opened 2030-01-01, no conflicts, no CI" in models.prompt()
    assert "#2 Fix (by ada, opened 2030-01-01, has conflicts, CI failure" in models.prompt()
    assert texts(slack) == ["summary"] and "digest for 2030-01-07" in texts(telegram)[0]

    site.pages["/"] = json_answer(
        200, {"data": None, "errors": [{"message": "No such repository"}]}
    )
    assert "No such repository" in home.run("pr-digest")["reason"]


@pytest.mark.parametrize(
    ("reviews", "said"),
    [
        (["CLEARED"], "Published"),
        (["BLOCKED: an address"], "BLOCKED: an address"),
        pytest.param([error(400)], "clearance does not exist", marks=pytest.mark.slow),
        pytest.param(["CLEARED", error(400)], "is not newer than", marks=pytest.mark.slow),
    ],
    ids=["cleared", "blocked", "no review", "rewritten, and the second review fails"],
)
@pytest.mark.slow
def test_the_diary_publishes_only_a_draft_that_was_cleared(
    home, cook, models, telegram, reviews, said
):
    cook("diary")
    home.write("state/diary/2030-01-07.notes.md", "went for a walk")
    models.script += [reply for review in reviews for reply in ("A draft", review)]
    home.tick(at("21:00"))
    if len(reviews) == 2:
        home.cli("pause", "diary-review")
        home.run("diary-draft", "--slot", at("21:00"))
        home.cli("resume", "diary-review")
        assert home.run("diary-review", "--slot", at("21:00"))["status"] == "failed"
    home.tick(at("22:00"))
    [message] = texts(telegram)
    assert said in message
    assert lines(home, "state/diary/published/2030-01-07.md") == ["A draft"] * (said == "Published")


def test_the_weekly_cleanup_deletes_only_old_files(home, cook):
    cook("weekly-cleanup")
    os.utime(home.write("state/tmp/old file", ""), (1, 1))
    home.write("state/tmp/new", "")
    assert "Deleted 1 files" in home.run("weekly-cleanup")["output"]
    assert os.listdir(home.path / "state/tmp") == ["new"] and home.run("weekly-cleanup")["silent"]


def test_job_health_names_failing_jobs_without_a_model(home, cook, models, telegram):
    cook("job-health")
    assert "No tick has ever arrived" in home.run("job-health", "--no-deliver")["output"]
    home.tick(at("07:00"))
    assert home.run("job-health")["silent"]
    home.add_job("backup", schedule="0 8 * * *", command="exit 3")
    home.tick(at("08:00"))
    home.tick(at("09:00"))
    assert (texts(telegram), models.requests) == (["failed: backup: exit code 3"], [])
    assert "already a job" in home.cli("init", "--recipe", "job-health", exits=1).stderr


@pytest.mark.slow
def test_the_diary_does_not_publish_a_draft_that_changed_during_its_review(
    home, cook, models, telegram
):
    def rewrite_while_reviewing(_):
        home.write("state/diary/2030-01-07.draft.md", "Something private")
        return "CLEARED"

    cook("diary")
    home.write("state/diary/2030-01-07.notes.md", "went for a walk")
    models.script, models.reply = ["A draft"], rewrite_while_reviewing
    for clock in ("21:00", "22:00"):
        home.tick(at(clock))
    assert "differ" in texts(telegram)[0] and not (home.path / "state/diary/published").exists()


@pytest.mark.slow
def test_the_morning_digest_is_one_message(home, cook, site, telegram):
    def publish(post, change, price):
        for path in ("/a", "/b"):
            item = f"<item><title>{post} on {path}</title></item>"
            site.pages[path] = (
                200,
                {},
                f'<rss version="2.0"><channel>{item}</channel></rss>'.encode(),
            )
        site.pages["/page"] = 200, {"Content-Type": "text/html"}, f"<main>{change}</main>".encode()
        site.pages["/price"] = json_answer(200, {"price": price})

    cook("morning-digest")
    feeds = json.dumps([f"{site.url}/a", f"{site.url}/b"])
    for job, url in {
        "feeds": feeds,
        "page": f"{site.url}/page",
        "price": f"{site.url}/price",
    }.items():
        home.cli("edit", f"morning-{job}", "--param", f"url={url}")
    for day, state in (("06", ("Old", "Version 1", 120)), ("07", ("New", "Version 2", 90))):
        publish(*state)
        for clock in ("06:15", "06:30", "06:45", "07:00"):
            home.tick(at(clock, f"2030-01-{day}"))
    [_, today] = texts(telegram)
    assert all(news in today for news in ("New on /a", "New on /b", "Version 2", "90"))
    assert "Old on" not in today


def test_the_drop_folder_handles_and_moves_a_file(home, cook, telegram):
    cook("drop-folder")
    home.write("state/inbox/-it's here.csv", "name\r\na\r\nb")
    for clock in ("08:00", "08:01"):
        home.tick(at(clock))
    assert texts(telegram) == ["-it's here.csv has 2 rows."]
    assert os.listdir(home.path / "state/done") == ["1--it's here.csv"]


@pytest.mark.slow
def test_a_push_to_the_branch_is_deployed(home, cook, telegram):
    def git(*words):
        who = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *who, *words], cwd=home.path, env=home.env, check=True)

    cook("deploy-on-push")
    git("init", "-qb", "main", "origin")
    git("-C", "origin", "commit", "-qm", "First", "--allow-empty")
    git("clone", "-q", "origin", "state/site")
    home.write("origin/deploy.sh", "echo live >> ../deployed")
    git("-C", "origin", "add", ".")
    git("-C", "origin", "commit", "-qm", "Second")
    for data in ({"zen": "A ping"}, {"ref": "refs/heads/other"}, {"ref": "refs/heads/main"}):
        home.cli("trigger", "deploy-on-push", "--data", json.dumps(data))
    assert wait_until(lambda: texts(telegram))[0].endswith(": Second")
    assert lines(home, "state/deployed") == ["live"]


@pytest.mark.slow
def test_an_approved_diary_entry_is_the_one_that_was_shown(home, cook, models, telegram):
    cook("diary")
    home.cli("edit", "diary-publish", "--approval", "run")
    models.script += ["Monday", "CLEARED", "Tuesday", "CLEARED"]
    for day in ("07", "08"):
        home.write(f"state/diary/2030-01-{day}.notes.md", "went for a walk")
    for moment in ("07T21:00", "07T22:00", "08T21:00"):
        home.tick(f"2030-01-{moment}")
    [question] = home.json("approvals")
    home.cli("approve", str(question["id"]))
    wait_until(lambda: lines(home, "state/diary/published/2030-01-07.md"))
    assert lines(home, "state/diary/published/2030-01-07.md") == ["Monday"]
    assert question["text"].endswith("\nMonday")
