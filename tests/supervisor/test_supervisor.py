import json
import sys
from subprocess import run

import pytest

from fakes.discord_bots import DiscordBots
from runner_builtins.supervisor.checks import Criteria, Work, objection_to
from runner_builtins.supervisor.findings import open_escalations
from support.chats import QUICK, connect
from support.helpers import at

ASKER, WORKER, PERSON = "111111111111111111", "222222222222222222", "999999999999999999"


@pytest.fixture
def bots():
    with DiscordBots() as bots:
        yield bots


def join(home, bots, us, peer):
    channels = (
        "DISCORD_HOME_CHANNEL",
        "DISCORD_ALLOW_BOT_CHANNELS",
        "DISCORD_INTER_AGENT_CHANNEL_ID",
    )
    env = dict.fromkeys(channels, bots.chat) | {"DISCORD_INTER_AGENT_PEER_MENTION": f"<@{peer}>"}
    connect(home, bots, DISCORD_BOT_TOKEN=f"bot-token-{us}", SUPERVISOR_OPERATOR=PERSON, **env)
    home.write_registry([], settings=QUICK)
    home.cli("init", "--recipe", "supervisor")


@pytest.fixture
def two(home, bots, new_home):
    """A home that asks hourly, and one that answers about its job "report"."""
    worker = new_home("worker")
    join(home, bots, ASKER, WORKER)
    join(worker, bots, WORKER, ASKER)
    home.cli(
        "edit", "supervisor-peer", "--enabled", "--param", "ask_every=1h", "--param", "max_age=3h"
    )
    worker.cli("edit", "supervisor-peer", "--enabled", "--param", 'jobs=["report"]')
    worker.add_job("report", schedule=at("08:00"), command="echo done")
    worker.tick(at("08:00"))
    return home, worker


def said(bots):
    return [(each.raw.split()[0], *each.pings) for each in bots.messages]


def talk(homes, *clocks):
    for clock in clocks:
        for home in homes:
            assert {entry["status"] for entry in home.tick(at(clock))} <= {"ok", "missed"}


@pytest.mark.slow
def test_a_clean_exchange_ends_in_ack_and_a_stale_report_in_one_escalation(two, bots):
    talk(two, "08:02")
    for number in range(230):
        bots.say(PERSON, f"chatter {number} [STATUS_REQUEST] <@{ASKER}>")
    talk(two, "08:04", "08:30")
    request = [("[STATUS_REQUEST]", WORKER), ("[REVIEW_REQUEST]", ASKER)]
    assert said(bots) == [*request, ("[ACK]", WORKER)]

    talk(two, "12:00", "12:02", "12:30", "13:00", "13:02", "13:30")
    assert said(bots)[3:] == [
        *request,
        ("[ESCALATION_NOTICE]", PERSON),
        *request,
        ("[ACK]", WORKER),
    ]
    assert "stale" in bots.messages[5].text and two[1].json("supervisor", "list") == []
    assert [each["status"] for each in two[0].json("supervisor", "list", "--all")] == [
        "ack",
        "open",
    ]


@pytest.mark.slow
def test_a_silent_peer_is_escalated_once_and_a_crash_sends_no_second_reply(two, bots):
    asker, worker = two
    talk([asker], "08:02", "08:10", "08:20", "08:30")
    assert said(bots) == [("[STATUS_REQUEST]", WORKER), ("[ESCALATION_NOTICE]", PERSON)]
    worker.cli("edit", "supervisor-peer", "--save-to", "state")  # Fails after the reading is done.
    assert worker.run("supervisor-peer")["status"] == "failed"
    worker.cli("edit", "supervisor-peer", "--unset", "save_to", "--alert", "local")
    talk([worker], "08:32", "08:34")
    assert said(bots).count(("[REVIEW_REQUEST]", ASKER)) == 1


def test_outputs_are_reviewed_and_each_trouble_is_escalated_once(home, bots):
    join(home, bots, ASKER, WORKER)
    home.add_job("a", command="cat says; [ ! -e fails ]", alert=False)
    home.cli("edit", "supervisor-review", "--param", 'jobs=["a"]', "--param", "min_score=7")

    def review(says=None):
        if says:
            home.write("says", says)
            home.run("a")
        return home.run("supervisor-review")["output"] or ""

    assert review("Score: 8, at 08:00") == review() == ""
    assert "repeats its last output" in review("Score: 8, at 09:00")
    assert "its score is 3, and needs 7. Read it" in review("Score: 3")
    assert review("Score: 4") == review() == ""
    for escalation in home.json("supervisor", "list"):
        home.cli("supervisor", "resolve", escalation["id"])
    assert review() == "" and "score is 5" in review("Score: 5")
    home.write("fails", "")
    assert "it failed" in review("Score: 9")
    assert said(bots) == [("[ESCALATION_NOTICE]", PERSON)] * 4


@pytest.mark.slow
def test_a_model_reviews_only_what_passes_the_plain_checks_in_a_channel(home, bots, models):
    join(home, bots, ASKER, WORKER)
    params = [
        "--param",
        "channel=${DISCORD_HOME_CHANNEL}",
        "--param",
        "reviewer=supervisor-model-review",
    ]
    home.cli("edit", "supervisor-review", "--enabled", *params)
    models.script += ["PASS", "It stops mid-sentence. [ACK]"]
    outputs = []
    for post in ("All good.", "ERROR: no data", "Sales were"):
        bots.say(WORKER, post)
        bots.say(PERSON, "ERROR is my favourite word")
        outputs.append(home.run("supervisor-review")["output"])
    assert not outputs[0] and "no data" in outputs[1] and "mid-sentence. (ack)" in outputs[2]
    assert len(models.bodies) == 2
    home.tick(at("08:00"))
    assert "stale" in bots.messages[-1].text

    connect(home, bots, DISCORD_ALLOW_BOT_CHANNELS="1")
    assert "not in DISCORD_ALLOW_BOT_CHANNELS" in home.run("supervisor-review")["reason"]


@pytest.mark.slow
def test_no_trouble_is_lost_to_a_long_queue_or_a_long_notice(home, bots):
    join(home, bots, ASKER, WORKER)
    names = [f"job-{number}" for number in range(6)]
    for name in names:
        home.add_job(name, command="[ ! -e fails ] || { printf %0200d 0; exit 1; }", alert=False)
    home.cli("edit", "supervisor-review", "--param", f"jobs={json.dumps(names)}")
    home.add_job("busy", schedule="* * * * *", command="true")
    home.write("fails", "")
    for name in names:
        home.run(name)
    notice = home.run("supervisor-review")["output"]
    assert notice.count("mend the cause.") == 3 and "And 3 more" in notice

    home.cli("edit", "supervisor-review", "--param", 'jobs=["busy"]', "--not-enabled")
    home.tick(at("08:00"))
    home.run("supervisor-review")
    home.cli("edit", "busy", "--command", "[ ! -e fails ] || ! rm fails", "--catch-up", "all")
    assert len(home.tick(at("08:25"))) == 25
    assert "busy: it failed" in home.run("supervisor-review")["output"]

    home.cli("edit", "supervisor-review", "--param", 'jobs=["bsy"]')
    assert home.run("supervisor-review")["reason_code"] == "invalid_params"


@pytest.mark.slow
def test_a_peers_new_failure_is_news_also_in_an_embed(two, bots):
    worker, request = two[1], f"[REVIEW_REQUEST] <@{WORKER}>"
    for clock, failing in (("09:00", "a"), ("10:00", "a"), ("11:00", "a, b")):
        bots.say(ASKER, request, embeds=[{"description": f"FAILING: {failing}"}])
        talk([worker], clock)
    markers = [marker for marker, *_ in said(bots)]
    assert markers == ["[ESCALATION_NOTICE]", "[ACK]", "[ESCALATION_NOTICE]"]
    refused = worker.cli("edit", "supervisor-peer", "--param", "ask_every=20m", exits=1)
    assert "must be longer" in refused.stderr


@pytest.mark.parametrize(
    ("text", "passes"), [("Score: -9", False), ("The score is 9", True), ("**Score**: 7/10", True)]
)
def test_scores_as_reports_write_them(text, passes):
    assert (objection_to(Work("1", text, 0), Criteria(min_score=7), 0, False) is None) == passes


def supervising(home, *jobs):
    params = {"operator": "ada", "jobs": [job["name"] for job in jobs]}
    supervisor = {"name": "s", "collector": "supervise", "params": params, "mentions": ["ada"]}
    home.write_registry([*jobs, supervisor], defaults={"no_agent": True, "alert": False})


def escalations_in_status(home):
    return [line for line in home.json("status", exits=1)["attention"] if "Escalation" in line]


@pytest.mark.slow
def test_status_shows_a_proposal_until_a_person_resolves_it(home):
    supervising(home, {"name": "a", "command": "cat says"})
    for says in ("I propose moving the schedule to 07:00.", "Talks failed."):
        home.write("says", says)
        home.run("a")
        home.run("s")
    [escalation] = home.json("supervisor", "list")
    assert escalations_in_status(home) == [
        f'Escalation {escalation["id"]} is open for "a": it proposes a change: I propose moving '
        f"the schedule to 07:00. Close it with `runner supervisor resolve {escalation['id']}`."
    ]
    home.cli("supervisor", "resolve", escalation["id"])
    assert escalations_in_status(home) == []


def test_a_finding_names_the_reviewed_job_or_else_the_supervisor(tmp_path):
    verdict = {"id": "1-1", "status": "open", "reason": "it\x1b[2J\nfailed"}
    verdicts = [verdict | {"subject": each} for each in ("a", "the peer", "channel 12")]
    verdicts.append(verdict | {"subject": "b", "status": "recovered"})
    found = list(open_escalations("s", json.dumps({"verdicts": verdicts}).encode(), tmp_path))
    assert [each.job for each in found] == ["a", "s", "s"]
    assert all(each.status == "warning" and each.message.isprintable() for each in found)
    assert list(open_escalations("s", b"", tmp_path)) == []


@pytest.mark.slow
def test_status_loads_no_more_of_the_supervisor_without_its_jobs(home):
    home.write_registry([{"name": "a", "command": "true"}])
    argv = [sys.executable, "-X", "importtime", "-P", "-m", "runner", "--home", home.path, "status"]
    assert "supervisor.findings" not in run(argv, env=home.env, capture_output=True).stderr.decode()
    supervising(home)
    assert "supervisor.findings" in run(argv, env=home.env, capture_output=True).stderr.decode()


@pytest.mark.slow
def test_an_open_escalation_causes_no_other(home):
    supervising(
        home,
        {"name": "a", "command": "echo Flagging this for human review"},
        {"name": "shows", "command": "runner status || true"},
        {"name": "health", "command": "runner status"},
    )
    home.cli("edit", "s", "--param", 'jobs=["a", "shows", "health", "s"]')
    home.run("a")
    assert "asks for review" in home.run("s")["output"]
    assert "human review" in home.run("shows")["output"]
    assert home.run("health")["status"] == "failed"
    assert not home.run("s")["output"]
    assert [each["subject"] for each in home.json("supervisor", "list")] == ["a"]


def test_rehearsals_are_not_reviewed(home):
    supervising(home, {"name": "a", "command": "[ -e fine ]"})
    home.run("a")
    home.write("fine", "")
    home.run("a", "--no-deliver")
    assert "a: it failed" in home.run("s")["output"]
    home.run("a", "--no-deliver")
    home.run("s")
    assert [each["status"] for each in home.json("supervisor", "list", "--all")] == ["open"]


def backfill_an_old_day(home, name):
    home.cli("backfill", name, "--from", "2020-01-01", "--to", "2020-01-01")
    newest = home.json("history", name)[0]
    assert newest["past"] and newest["status"] == "ok"


@pytest.mark.slow
def test_a_backfill_closes_no_escalation(home):
    supervising(home, {"name": "a", "schedule": "0 8 * * *", "command": "[ -e fine ]"})
    home.run("a")
    assert "a: it failed" in home.run("s")["output"]
    home.write("fine", "")
    backfill_an_old_day(home, "a")
    home.run("s")
    assert [each["status"] for each in home.json("supervisor", "list", "--all")] == ["open"]


@pytest.mark.slow
def test_a_backfill_is_not_fresh_work(home):
    supervising(home, {"name": "a", "schedule": "0 8 * * *", "command": "true"})
    home.cli("edit", "s", "--schedule", "0 9,12 * * *", "--param", "max_age=3h")
    home.tick(at("08:00"))
    home.tick(at("09:00"))
    backfill_an_old_day(home, "a")
    home.tick(at("12:00"))
    ack, stale = home.json("supervisor", "list", "--all")
    assert stale["kind"] == "stale" and stale["evidence"] == ack["evidence"]


@pytest.mark.slow
def test_a_backfill_is_not_the_last_success_in_our_status(home, bots):
    join(home, bots, WORKER, ASKER)
    home.add_job("report", schedule="0 23 * * *", command="echo done")
    home.cli("edit", "supervisor-peer", "--enabled", "--param", 'jobs=["report"]')
    backfill_an_old_day(home, "report")
    talk([home], "08:00")
    bots.say(ASKER, f"[STATUS_REQUEST] <@{WORKER}>")
    talk([home], "09:00")
    assert "as of 1970" in bots.messages[-1].text


@pytest.mark.slow
def test_our_status_counts_neither_a_rehearsal_nor_our_own_escalation(home, bots):
    join(home, bots, WORKER, ASKER)
    home.add_job("report", command="echo done")
    home.cli("edit", "supervisor-peer", "--enabled", "--param", 'jobs=["report"]')
    home.run("report", "--no-deliver")
    talk([home], "08:00")
    for clock, marker in (("09:00", "[REVIEW_REQUEST]"), ("10:00", "[STATUS_REQUEST]")):
        bots.say(ASKER, f"{marker} <@{WORKER}>")
        talk([home], clock)
    empty, status = (each.text for each in bots.messages)
    assert "has no text" in empty and len(escalations_in_status(home)) == 1
    assert "as of 1970" in status and "none failing" in status


@pytest.mark.slow
def test_a_peers_report_goes_to_the_reviewer_and_a_known_failure_hides_no_proposal(
    home, bots, models
):
    join(home, bots, WORKER, ASKER)
    home.cli("edit", "supervisor-peer", "--enabled", "--param", "reviewer=supervisor-model-review")
    home.cli("edit", "supervisor-peer", "--param", "max_age=9999d")
    models.script += ["PASS", "The total is negative."]
    talk([home], "08:00")
    reports = ["0 FAILED", "Sold -4", "2 failed.", "2 failed. I suggest raising the timeout."]
    for hour, report in enumerate(reports, 10):
        bots.say(ASKER, f"[REVIEW_REQUEST] <@{WORKER}> {report}")
        talk([home], f"{hour}:00")
    ack, model, failure, proposal = (each.text for each in bots.messages)
    assert ack.startswith("[ACK]") and "total is negative" in model and len(models.bodies) == 2
    assert "it failed" in failure and "it proposes" in proposal and "it failed" not in proposal


@pytest.mark.slow
def test_a_channel_is_read_whatever_the_size_and_shape_of_its_posts(home, bots):
    join(home, bots, ASKER, WORKER)
    home.cli("edit", "supervisor-review", "--param", "channel=${DISCORD_HOME_CHANNEL}")
    home.run("supervisor-review")
    for _ in range(100):
        bots.say(PERSON, "語" * 2000, embeds=[{"description": "語" * 2000}])
    assert len(json.dumps(bots.history)) > 2**20
    for extra in (
        {"type": 6},  # It pinned a message.
        {"content": f"[ACK] <@{ASKER}> As escalated before: it failed"},
        {"components": [{"type": 17, "components": [{"type": 10, "content": "a failed"}]}]},
        {"message_snapshots": [{"message": {"content": "b failed"}}]},
        {},
    ):
        bots.say(WORKER, "")
        bots.history[-1] |= extra
    home.run("supervisor-review")
    assert [each["reason"] for each in home.json("supervisor", "list", "--all")] == [
        "it failed: a failed",
        "it failed: b failed",
        "it has no text",
    ]
