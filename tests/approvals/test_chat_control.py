import json
import os
import random
import signal
import time
from contextlib import suppress

import psutil
import pytest

from support.chats import QUICK, texts
from support.helpers import at, lines, slow, sql, start, wait_until, wait_until_settled, workers

EMOJI = {
    "discord": {"Retry": "🔁", "Logs": "📄", "Snooze": "💤", "Approve": "✅", "Deny": "❌"},
    "slack": {"Retry": "repeat", "Logs": "page_facing_up", "Snooze": "zzz"}
    | {"Approve": "white_check_mark", "Deny": "x"},
}
every_service = pytest.mark.parametrize(
    "chat", ["telegram", *slow("discord", "slack")], indirect=True
)
all_quick = pytest.mark.parametrize("chat", ["telegram", "discord", "slack"], indirect=True)
on_telegram = pytest.mark.parametrize("chat", ["telegram"], indirect=True)


class Chat:
    """A home whose alerts and questions go to a fake, in which two people may act."""

    def __init__(self, home, name, fake):
        self.home, self.name, self.fake = home, name, fake
        jobs = [
            {"name": "my job", "command": "echo ran >> log; echo $TOKEN; [ -e mended ]"},
            {"name": "post", "command": "echo draft $RUNNER_RUN_ID", "approval": "deliver"},
        ]
        jobs[0]["env"] = {"TOKEN": fake.token}
        jobs[1]["deliver"] = "file:published"
        control = {"chat_control": {name: [fake.user, fake.colleague]}}
        home.write_registry(jobs, settings=QUICK | control | {"alert": f"{name}:{fake.chat}"})

    def tick(self):
        """Returns what the bot has said meanwhile."""
        before = len(self.fake.messages)
        self.home.cli("tick", "--wait")
        return texts(self.fake)[before:]

    def say(self, *lines, **how):
        for line in lines:
            self.fake.write(line if self.name != "slack" else line.replace("/", "!"), **how)
        return self.tick()

    def choose(self, message, label, user=None):
        if self.name == "telegram":
            self.fake.press(message, label, user)
        else:
            self.fake.react(message, EMOJI[self.name][label], user)

    def run(self, job):
        """Returns its alert or its question."""
        self.home.run(job)
        return self.fake.messages[-1]


@pytest.fixture
def chat(request, home):
    return Chat(home, request.param, request.getfixturevalue(request.param))


@all_quick
@pytest.mark.slow
def test_a_failure_is_retried_from_its_alert(home, chat):
    alert = chat.run("my job")
    assert "failed" in alert.text and os.uname().nodename in alert.text
    home.write("mended", "")
    chat.choose(alert, "Retry", chat.fake.stranger)
    assert chat.tick() == []
    chat.choose(alert, "Retry")
    chat.choose(alert, "Retry", chat.fake.colleague)
    said = "\n".join(chat.tick() + chat.tick())
    assert said.count("Started") == said.count("is working again") == 1
    assert lines(home, "log") == ["ran"] * 2 and chat.fake.refused == []


@all_quick
def test_one_draft_is_published_once_and_another_never(home, chat):
    first = chat.run("post")
    assert "draft 1" in first.text
    chat.choose(first, "Approve", chat.fake.stranger)
    assert chat.tick() == lines(home, "published") == []
    chat.choose(first, "Approve")
    chat.tick()
    second = chat.run("post")
    chat.choose(second, "Deny", chat.fake.colleague)
    chat.choose(second, "Approve")
    chat.tick()
    chat.tick()
    assert lines(home, "published") == ["draft 1"]
    assert f"Approved by {chat.fake.user} ({chat.name})" in first.edits[-1]
    assert "draft 2" in second.edits[-1] and "Denied by" in second.edits[-1]
    assert chat.fake.refused == []


@every_service
@pytest.mark.slow
def test_a_retry_that_fails_again_says_so_and_can_be_retried(home, chat):
    chat.choose(chat.run("my job"), "Retry")
    assert "is still failing. Run 2" in chat.tick()[-1]
    home.write("mended", "")
    chat.choose(chat.fake.messages[-1], "Retry")
    assert "is working again" in chat.tick()[-1]


@every_service
def test_a_reply_denies_with_a_reason(home, chat):
    assert chat.say("Deny, wrong date", reply_to=chat.run("post")) == ["Run 1 is denied."]
    assert home.history()[0]["approval"]["reason"] == "wrong date"


@every_service
def test_each_command_answers(home, chat):
    chat.run("my job")
    asked = ["/status", "/why my job", "/logs my job", "/snooze my job 4h", "/pause my job"]
    asked += ["/run my job", "/help", "/why my jab", "/stats", "/run my job; touch x", "hello"]
    wanted = ["1 job is failing", "It failed", "[redacted]", "snoozed until", 'Paused "my job"']
    wanted += ["Started", "/approve ID", 'did you mean "my job"', 'did you mean "status"', "no job"]
    said = [text for text in chat.say(*asked) if "still failing" not in text]
    assert [part for part, text in zip(wanted, said, strict=True) if part not in text] == []
    assert home.json("list")[0]["state"] == "paused" and len(lines(home, "log")) == 2
    assert chat.say("/resume my job") == ['Resumed "my job".'] and chat.tick() == []


@every_service
def test_strangers_bots_and_forwards_get_no_reply(home, chat):
    chat.run("post")
    for how in ({"user": chat.fake.stranger}, {"bot": True}, {"forwarded": True}):
        assert chat.say("/status", "/approve 1", "/run my job", **how) == []
    assert len(home.json("approvals")) == len(home.history()) == 1


@pytest.mark.slow
@all_quick
def test_a_reply_with_the_word_decides_and_talk_does_not(home, chat):
    question = chat.run("post")
    assert chat.say("approve", "run the tests please") == []
    assert chat.say("I would not approve", reply_to=question) == []
    assert chat.say("Approve!", reply_to=question) == ["Run 1 is approved."]
    assert lines(home, "published") == ["draft 1"]


@every_service
def test_after_downtime_a_command_is_too_old_and_a_decision_counts(home, chat):
    chat.run("post")
    chat.tick()
    rewind(home, 3600)
    sql(home, "UPDATE questions SET state = json_set(CAST(state AS TEXT), '$.sent_at', 1)")
    late, decided = chat.say("/run my job", "/approve 1", age=900)
    assert "Not done" in late and "15m" in late and decided == "Run 1 is approved."
    assert (lines(home, "log"), lines(home, "published")) == ([], ["draft 1"])


@on_telegram
def test_a_decision_that_is_older_than_its_question_does_not_count(home, chat):
    chat.run("post")
    assert "said before the latest question" in chat.say("/approve 1", age=60)[0]
    assert len(home.json("approvals")) == 1


def rewind(home, seconds):
    """As if each inbox had last been read that long ago."""
    [(stored,)] = sql(home, "SELECT value FROM meta WHERE key = 'memory of inboxes'")
    inboxes = json.loads(stored)
    for name, inbox in inboxes.items():
        inbox["read_at"] -= seconds
        if name.startswith("discord"):
            inbox["cursor"] -= seconds * 1000 << 22
        elif name.startswith("slack"):
            inbox["cursor"]["channel"] = f"{float(inbox['cursor']['channel']) - seconds:.6f}"
    sql(home, "UPDATE meta SET value = ? WHERE key = 'memory of inboxes'", json.dumps(inboxes))


@pytest.mark.slow
@all_quick
def test_a_backlog_is_read_in_order_across_pages_and_a_rate_limit(home, chat):
    chat.tick()
    for number in range(120):
        chat.fake.write(f"!why job-{number}" if number % 40 == 39 else "chatter")
    chat.fake.read_faults.append(chat.fake.rate_limited(1))
    assert chat.tick() == []
    time.sleep(1.1)
    assert [text.split('"')[1] for text in chat.tick()] == ["job-39", "job-79", "job-119"]
    assert home.json("status")["ok"]


@on_telegram
def test_a_replayed_update_and_forged_button_data_do_nothing(home, chat):
    alert, question = chat.run("my job"), chat.run("post")
    chat.say("/run my job")
    chat.fake.replay_last()
    assert chat.tick() == []
    for message, data in ((alert, "Approve"), (alert, "approve 2"), (question, "approve 2#1")):
        chat.fake.press(message, data=data)
    assert [text[:8] for text in chat.tick()] == ["Not done"] * 3
    assert len(lines(home, "log")) == 2 and len(home.json("approvals")) == 1
    assert chat.say("/status@other_bot") == [] and len(chat.say("/status@tick_test_bot")) == 1


@on_telegram
def test_a_conflict_alerts_once_and_backs_off(home, chat):
    chat.fake.webhook = "https://example.com/hermes"
    said = chat.tick() + chat.tick()
    home.write("plugins/new.py", "")  # The registry is read again, though it has not changed.
    [alert] = said + chat.tick()
    assert "one reader" in alert and len(chat.fake.reads) == 1
    assert "one reader" in home.cli("status", exits=1).stdout
    assert "one reader" in home.cli("doctor", exits=1).stdout and len(chat.fake.reads) == 1
    chat.fake.webhook = None
    home.cli("edit", "post", "--description", "Any edit ends the wait.")
    assert "works again" in chat.tick()[0] and home.json("status")["ok"]


def test_a_service_that_cannot_be_read_is_not_all_well(home, discord):
    settings = {"chat_control": {"discord": ["Ada#1"]}, "alert": "discord:${HOOK}"}
    home.write_registry([], settings=QUICK | settings)
    assert "is not the id of a discord user" in home.cli("validate").stdout
    home.tick(at("08:00"))
    assert "that its bot can read" in home.cli("status", exits=1).stdout


@pytest.mark.slow
@pytest.mark.cold
@on_telegram
def test_after_a_question_a_tap_is_answered_in_seconds_but_wait_never_lingers(home, chat):
    question = chat.run("post")
    home.cli("tick", "--wait")
    assert len(chat.fake.reads) == 1
    wait_until(lambda: time.time() % 60 < 45)
    home.cli("tick")
    try:
        wait_until(lambda: len(chat.fake.reads) >= 3)
        chat.choose(question, "Approve")
        wait_until(lambda: lines(home, "published") and question.edits, seconds=10)
    finally:
        for worker in workers(home):
            worker.kill()


@pytest.mark.slow
@pytest.mark.cold
@all_quick
def test_kills_at_any_point_cause_no_second_or_unapproved_action(home, chat):
    rng, approved, kills, rounds = random.Random(17), [], 0, 12
    home.write("mended", "")
    chat.tick()
    for _ in range(rounds):
        question, label = chat.run("post"), rng.choice(["Approve", "Deny"])
        approved += [f"draft {home.history('post')[0]['id']}"] * (label == "Approve")
        chat.choose(question, label)
        chat.fake.write("!run my job")
        for _ in range(2):
            with start(home, "tick") as tick:
                tick.wait()
            time.sleep(rng.uniform(0, 0.3))
            for worker in workers(home):
                with suppress(psutil.Error):
                    worker.send_signal(signal.SIGKILL)
                    kills += 1
        chat.tick()
        wait_until_settled(home)
    chat.tick()
    # A message whose sender was killed may arrive twice, so the ledger is asked for the count.
    assert sorted({*lines(home, "published")}) == sorted(approved) and kills >= 3
    assert sum(len(run["deliveries"]) for run in home.history("post")) == len(approved)
    assert len(home.history("my job")) == rounds >= len(lines(home, "log"))


@pytest.mark.slow
@all_quick
@pytest.mark.parametrize("file", ["registry.json", ".env"])
def test_a_command_acts_once_though_its_chat_was_not_read_for_a_while(home, chat, file):
    home.write("mended", "")
    assert "Started" in chat.say("/run my job")[0]
    sound = home.read(file)
    home.write(file, sound.replace("chat_control", "off").replace("BOT_TOKEN", "OFF"))
    chat.tick()
    home.write(file, sound)
    chat.tick()
    assert lines(home, "log") == ["ran"]


@pytest.mark.slow
@on_telegram
def test_half_of_a_character_does_not_block_the_commands_behind_it(chat):
    refusal, status = chat.say("/why \ud800", "/status")
    assert refusal.startswith("Not done") and status.startswith("All is well")
