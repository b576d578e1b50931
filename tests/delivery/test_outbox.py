import json
import os
import random

import pytest

from support.chats import QUICK, connect, reporting, statuses, texts
from support.helpers import at, lines, python, sql, wait_until

QUEUE_MANY = """
import sys
from runner.base.home import Home
from runner.model.message import Content
from runner.engine.runtime import Runtime
with Runtime(Home(sys.argv[1])) as runtime, runtime.ledger.transaction() as tx:
    for number in range(250):
        for target in sys.argv[2:]:
            tx.messages.queue(None, target, Content(str(number), "a", 0, "UTC"), 2e9)
"""


@pytest.mark.slow
def test_1000_messages_arrive_in_order_though_30_percent_of_requests_fail(
    home, telegram, discord, slack, receiver
):
    home.write_registry([], settings=QUICK)
    fakes = telegram, discord, slack, receiver
    for seed, fake in enumerate(fakes):
        faults = [fake.server_error(), fake.bad_gateway(), fake.hang_up(), fake.ok_false()]
        rng = random.Random(seed)
        fake.fault_for = lambda _, r=rng, f=faults: r.choice(f) if r.random() < 0.3 else None
    targets = [f"{type(fake).__name__}:{fake.chat}".lower() for fake in (telegram, discord)]
    targets += [f"slack:{slack.chat}", f"webhook:{receiver.url}"]
    assert python(home, QUEUE_MANY, *targets).stderr == ""

    for hour in range(24):
        home.tick(at(f"{hour:02}:00"))
        if not sql(home, "SELECT 1 FROM messages WHERE status != 'sent'"):
            break
    assert [texts(fake) for fake in fakes] == [list(map(str, range(250)))] * 4
    assert sum(len(fake.requests) for fake in fakes) > 1350


def test_a_stalled_target_delays_no_other_target_and_no_job(home, telegram):
    telegram.fault_for = lambda _: telegram.accept_then_stall()
    jobs = [{"name": name, "command": f"echo {name}"} for name in "abc"]
    defaults = {"schedule": "0 8 * * *", "deliver": [f"telegram:{telegram.chat}", "file:out"]}
    home.write_registry(jobs, defaults=defaults, settings={"max_parallel": 1, "send_timeout": 600})
    home.tick(at("08:00"), wait=False)
    wait_until(lambda: lines(home, "out") == ["a", "b", "c"] and telegram.messages)
    assert sql(home, "SELECT sum(attempts) FROM messages WHERE target LIKE 'tele%'") == [(0,)]
    telegram.fault_for = None


@pytest.mark.slow
def test_a_chats_pace_holds_across_its_topics_and_workers(home, telegram):
    targets = [f"telegram:{telegram.chat}", f"telegram:{telegram.chat}:{telegram.thread}"]
    jobs = [{"name": str(n), "deliver": targets[n % 2]} for n in range(6)]
    defaults = {"schedule": "0 8 * * *", "command": "echo hi"}
    home.write_registry(jobs, defaults=defaults, settings={"send_gap": 0.5})
    home.tick(at("08:00"))
    assert len(telegram.messages) == 6
    assert telegram.messages[-1].at - telegram.messages[0].at > 2


def test_later_messages_wait_behind_a_failing_one_but_not_behind_a_dead_one(home, telegram):
    target = f"telegram:{telegram.chat}"
    home.write_registry([], settings=QUICK)
    telegram.faults += [telegram.bad_request(), telegram.server_error()]
    results = [home.json("send", target, text, exits=1)[0]["status"] for text in "123"]
    assert (results, telegram.messages) == (["dead", "pending", "pending"], [])
    home.tick(at("08:00"))
    home.cli("outbox", "retry", "--target", target)
    assert texts(telegram) == ["2", "3", "1"]


def test_a_job_is_not_well_while_its_message_is_dead(home, telegram):
    telegram.faults.append(telegram.bad_request())
    reporting(home, "news", f"telegram:{telegram.chat}", {"alert": "file:alerts"})
    home.tick(at("08:00"))
    [job] = home.json("list")
    assert (job["health"]["ok"], job["health"]["state"]) == (False, "undelivered")
    assert [each for each in home.json("status", exits=1)["attention"] if "tick" not in each] == [
        "1 message is dead."
    ]
    [dead] = home.json("outbox")
    home.cli("run", job["name"])
    story = home.cli("why", job["name"]).stdout
    assert f"its message {dead['id']} is dead" in story and "runner outbox" in story
    home.cli("outbox", "retry", str(dead["id"]))
    assert home.json("list")[0]["health"]["state"] == "well"


def test_a_dropped_message_is_never_sent_and_frees_its_target(home, telegram):
    telegram.faults.append(telegram.server_error())
    reporting(home, "old", f"telegram:{telegram.chat}")
    home.tick(at("08:00"))
    assert "give ids" in home.cli("outbox", "drop", exits=2).stderr
    home.cli("outbox", "drop", "--all")
    home.cli("send", f"telegram:{telegram.chat}", stdin="new\n")
    assert (texts(telegram), statuses(home), home.json("outbox")) == (["new"], ["dead"], [])


def test_send_takes_a_channel_and_markdown(home, telegram):
    channels = {"ops": [f"telegram:{telegram.chat}", "file:out"]}
    home.write_registry([], channels=channels, settings=QUICK)
    home.cli("send", "ops", "**NO_REPLY** is text here", "--markdown")
    assert telegram.messages[0].styles == [("bold", "NO_REPLY")]
    assert lines(home, "out") == ["**NO_REPLY** is text here"]
    assert "no text" in home.cli("send", "ops", " ", exits=1).stderr


@pytest.mark.parametrize("text", ["Reply NO_REPLY to stop", "The night was\nsilent"])
def test_words_that_look_like_markers_are_delivered_whole(home, telegram, text):
    reporting(home, text, f"telegram:{telegram.chat}")
    home.tick(at("08:00"))
    assert texts(telegram) == [text]


def test_a_template_wraps_the_message_and_leaves_the_outputs_braces(home):
    reporting(
        home, "{date} {output}", "file:out", template="{job}, {date}: {output} {x}", save_to="s"
    )
    home.tick(at("08:00"))
    assert lines(home, "out") == ["a, 2030-01-07: {date} {output} {x}"]
    assert lines(home, "s") == ["{date} {output}"]


def test_media_comes_only_from_state_and_the_runs_own_folder(home, receiver):
    home.write(".env", "API_KEY=s3cret-0123456789")
    home.write("state/log.txt", "key s3cret-0123456789")
    (home.path / "state/soft").symlink_to(home.path / "registry.json")
    os.link(home.path / ".env", home.path / "state/hard")
    os.mkfifo(home.path / "state/pipe")
    refused = [".env", "var/ledger.db", "state/../registry.json", "/etc/passwd", "state/soft"]
    refused += ["state/hard", "state/pipe", "state/missing"]
    own = 'file="$RUNNER_OUTPUT_DIR/own.txt"; echo own > "$file"; echo "MEDIA:$file"; cat output'
    output = "\n".join(f"MEDIA: {path}" for path in ["state/log.txt", *refused])
    reporting(home, output, f"webhook:{receiver.url}", command=own)
    home.tick(at("08:00"))
    [message] = receiver.messages
    assert message.files == {"own.txt": b"own\n", "log.txt": b"key [redacted]"}
    assert message.text.count("[not attached: ") == len(refused)


def test_a_url_typed_into_the_registry_is_shown_without_its_token(home, discord):
    discord.fault_for = lambda request: lambda *_: (500, {}, request.path.encode())
    reporting(home, "news", f"discord:{discord.webhook_url}")
    home.tick(at("08:00"))
    shown = [home.json(*words) for words in (["history"], ["outbox"], ["list"])]
    shown.append(home.json("doctor"))
    assert discord.webhook_url.split("/")[-1] not in json.dumps(shown)
    discord.fault_for = None
    home.cli("outbox", "retry", "--target", shown[1][0]["target"])
    assert texts(discord) == ["news"]


@pytest.mark.parametrize("printed", ["ghp_\x1b[m\x1b[Kabcdefgh1234", "ghp\\_abcdefgh1234"])
def test_rendering_puts_no_secret_back_together(home, telegram, printed):
    connect(home, telegram, GH_TOKEN="ghp_abcdefgh1234")
    reporting(home, printed, f"telegram:{telegram.chat}", format="markdown")
    home.tick(at("08:00"))
    assert texts(telegram) == ["[redacted]"]


@pytest.mark.slow
def test_a_server_that_always_hangs_up_gets_a_bounded_number_of_copies(home, telegram):
    telegram.fault_for = lambda _: telegram.accept_then_hang_up()
    reporting(home, "news", f"telegram:{telegram.chat}", alert=False)
    for hour in range(10, 21):
        home.tick(at("08:00" if hour == 10 else f"{hour}:{hour}"))
    assert (len(telegram.messages), statuses(home)) == (9, ["dead"])


def test_send_works_while_the_registry_is_broken(home):
    home.write_registry([], channels={"ops": "file:out"})
    home.tick(at("08:00"))
    home.write("registry.json", "{")
    home.cli("send", "ops", "hi")
    assert lines(home, "out") == ["hi"]
