"""The fakes refuse what the services refuse, and show what a reader would see."""

import copy

import pytest
import requests

from fakes.discord import Discord
from fakes.slack import Slack
from fakes.telegram import Telegram

EMOJI = "\N{ROCKET}"
BINARY = bytes(range(256)) + b"\r\n\n\r"
HTML = {"parse_mode": "HTML"}


def call(fake, path, timeout=5, **options):
    headers = {"User-Agent": "DiscordBot (https://example.com, 1)"}
    if isinstance(fake, Telegram):
        base = f"{fake.url}/bot{fake.token}"
    elif isinstance(fake, Discord):
        base, headers["Authorization"] = fake.env["DISCORD_API_URL"], f"Bot {fake.token}"
    else:
        base, headers["Authorization"] = fake.env["SLACK_API_URL"], f"Bearer {fake.token}"
    return requests.post(f"{base}/{path}", headers=headers, timeout=timeout, **options)


def send(fake, text, timeout=5, **fields):
    path, body = {
        Telegram: ("sendMessage", {"chat_id": fake.chat, "text": text}),
        Discord: (f"channels/{fake.chat}/messages", {"content": text}),
        Slack: ("chat.postMessage", {"channel": fake.chat, "text": text}),
    }[type(fake)]
    return call(fake, path, timeout, json=body | fields)


def entities(*spans, kind="bold", **extra):
    return {"entities": [{"type": kind, "offset": at, "length": n, **extra} for at, n in spans]}


def section(text):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}}


@pytest.fixture(params=[Telegram, Discord, Slack])
def fake(request):
    with request.param() as fake:
        yield fake


@pytest.mark.parametrize(
    ("service", "text", "fields", "reason"),
    [
        (Telegram, " \n", {}, "non-empty"),
        (Telegram, "\ud83d", {}, "surrogates"),
        (Telegram, "a < b", HTML, "Unescaped"),
        (Telegram, "<p>a</p>", HTML, "Unsupported"),
        (Telegram, "<b><i>a</b></i>", HTML, "Unmatched"),
        (Telegram, "a", {"parse_mode": "MarkdownV2"}, "unsupported"),
        (Telegram, EMOJI, entities((0, 1)), "entity beginning"),
        (Telegram, "a" * 101, entities(*[(at, 1) for at in range(101)]), "ENTITIES_TOO_LONG"),
        (Telegram, "a", entities((0, 1), kind="text_link", url="http://localhost"), "entity URL"),
        (Telegram, "a", {"message_thread_id": 1}, "thread not found"),
        (Telegram, "a", {"chat_id": Telegram.migrated_chat}, "upgraded"),
        (Discord, " \n", {}, "empty"),
        (Discord, "a", {"nonce": "n" * 26}, "nonce"),
        (Discord, "a", {"flags": 2}, "flags"),
        (Discord, "a", {"allowed_mentions": {"parse": ["all"]}}, "allowed_mentions"),
        (Slack, " \n", {}, "no_text"),
        (Slack, "a", {"channel": "#nowhere"}, "channel_not_found"),
        (Slack, "a", {"thread_ts": float(Slack.thread)}, "thread_not_found"),
        (Slack, "a", {"markdown_text": "a"}, "markdown_text_conflict"),
        (Slack, "a", {"blocks": [section("a" * 3001)]}, "invalid_blocks"),
        (Slack, "a", {"blocks": [section("a")] * 51}, "invalid_blocks"),
    ],
)
def test_invalid_messages_are_refused(service, text, fields, reason):
    with service() as fake:
        answer = send(fake, text, **fields)
    assert answer.status_code == (200 if service is Slack else 400)
    assert reason in fake.refused[0][1]
    assert not fake.messages


def test_length_is_counted_as_the_service_counts(fake):
    longest = EMOJI * {Telegram: 4096, Discord: 2000, Slack: 2000}[type(fake)]
    send(fake, longest)
    send(fake, longest + "a")
    assert [message.text for message in fake.messages] == [longest]
    assert len(fake.refused) == 1


def test_a_wrong_token_is_refused(fake):
    impostor = copy.copy(fake)
    impostor.token = "1:wrong"
    answer = send(impostor, "a")
    assert answer.status_code == 401 or answer.json()["error"] == "invalid_auth"
    assert not fake.messages


@pytest.mark.parametrize(
    ("service", "source", "fields"),
    [
        (
            Telegram,
            '<b>a <i>b</i></b> &lt;c <a href="https://x.org">d</a>\n<pre>*e*</pre>',
            HTML,
        ),
        (Discord, "**a *b*** \\<c [d](<https://x.org>)\n```py\n*e*\n```", {}),
        (Slack, "*a _b_* &lt;c <https://x.org|d>\n```\n*e*\n```", {}),
        (Slack, "", {"markdown_text": "**a _b_** &lt;c [d](https://x.org)\n```py\n*e*\n```"}),
    ],
)
def test_markup_is_rendered(service, source, fields):
    with service() as fake:
        send(fake, source, **fields)
    [message] = fake.messages
    assert (message.text, message.links) == ("a b <c d\n*e*", ["https://x.org"])
    assert message.styles == [("bold", "a b"), ("italic", "b"), ("pre", "*e*")]


@pytest.mark.parametrize(
    ("service", "text", "fields", "pings"),
    [
        (Telegram, f"{EMOJI} @alice @bobby", entities((3, 6), kind="code"), ["@bobby"]),
        (Discord, "@everyone <@12>", {}, ["@everyone", "12"]),
        (Discord, "@everyone <@12>", {"allowed_mentions": {"parse": []}}, []),
        (Slack, "`<!channel>` <@U12> &lt;!here&gt; @here", {}, ["@channel", "U12"]),
        (Slack, "a", {"blocks": [section("@here")]}, ["@here"]),
    ],
)
def test_pings(service, text, fields, pings):
    with service() as fake:
        send(fake, text, **fields)
    assert fake.messages[0].pings == pings


def test_faults_are_used_in_order(fake):
    fake.faults = [fake.server_error(), None, fake.bad_gateway(), fake.rate_limited(0.5)]
    fake.fault_for = lambda _request: fake.ok_false()
    assert [send(fake, text).status_code for text in "abcde"] == [500, 200, 502, 429, 200]
    assert [message.text for message in fake.messages] == ["b"]
    assert not fake.refused


@pytest.mark.slow
def test_a_lost_answer_may_hide_an_accepted_message(fake):
    fake.faults = [fake.hang_up(), fake.accept_then_hang_up(), fake.accept_then_stall()]
    for text in "ab":
        with pytest.raises(requests.ConnectionError):
            send(fake, text)
    with pytest.raises(requests.Timeout):
        send(fake, "c", timeout=0.5)
    assert [message.text for message in fake.messages] == ["b", "c"]


def test_telegram_documents():
    with Telegram() as fake:
        for caption in ("a" * 1024, "a" * 1025):
            fields = {"chat_id": fake.chat, "message_thread_id": fake.thread, "caption": caption}
            call(fake, "sendDocument", data=fields, files={"document": ("é.bin", BINARY)})
    assert [(each.thread, each.files) for each in fake.messages] == [("42", {"é.bin": BINARY})]


def test_discord_swallows_a_repeated_nonce():
    with Discord() as fake:
        first, second = (send(fake, text, nonce="n", enforce_nonce=True) for text in "ab")
    assert first.json() == second.json()
    assert len(fake.messages) == 1


def test_discord_webhook_with_a_file_in_a_thread():
    with Discord() as fake:
        parts = {"payload_json": (None, '{"content": "a"}'), "files[0]": ("a.bin", BINARY)}
        answer = requests.post(f"{fake.webhook_url}?thread_id={fake.thread}", files=parts)
    [message] = fake.messages
    assert answer.status_code == 204
    assert (message.chat, message.thread) == (fake.chat, fake.thread)
    assert message.files == {"a.bin": BINARY}


def test_slack_upload_needs_a_channel_id_and_completes_once():
    with Slack() as fake:
        announced = {"filename": "a.bin", "length": len(BINARY)}
        ticket = call(fake, "files.getUploadURLExternal", data=announced).json()
        requests.post(ticket["upload_url"], data=BINARY)
        errors = []
        for channel in ("#alerts", fake.chat, fake.chat):
            fields = {"files": [{"id": ticket["file_id"]}], "channel_id": channel}
            errors.append(
                call(fake, "files.completeUploadExternal", json=fields).json().get("error")
            )
    assert errors == ["invalid_arguments", None, "file_not_found"]
    assert [message.files for message in fake.messages] == [{"a.bin": BINARY}]


def test_slack_webhook_answers_in_plain_words():
    with Slack() as fake:
        fake.faults = [fake.forbidden()]
        bodies = [{"text": "a"}, {"text": "a"}, {}, {"blocks": [{"type": "markdown", "text": "a"}]}]
        answers = [requests.post(fake.webhook_url, json=body) for body in bodies]
    assert [answer.status_code for answer in answers] == [403, 200, 400, 500]
    assert [answer.text for answer in answers] == ["action_prohibited", "ok", "no_text", ""]
