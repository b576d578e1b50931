import json

import pytest

from fakes.discord_bots import DiscordBots
from runner_builtins.supervisor.checks import Criteria, Work, objection_to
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
