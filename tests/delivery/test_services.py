"""What is particular to one service."""

import json
import shutil
import socket
import subprocess
import threading
from contextlib import suppress
from urllib.request import urlopen

import pytest
from standardwebhooks import Webhook

from support.chats import QUICK, connect, reporting, statuses, texts
from support.helpers import at, python, wait_until

REPORT = """# Title
Some **bold**, *italic*, ~~gone~~ and `code` in [a link](https://e.example/a).

> quoted

- one
- [ERROR]: disk_full

| Host | Used |
|---|---|
| 日本 | 91% |
| web-1 | 7% |
"""


@pytest.mark.parametrize("service", ["telegram", "discord", "slack"], indirect=True)
def test_markdown_becomes_the_services_own_formatting(home, service):
    reporting(home, REPORT, service.target, format="markdown")
    home.tick(at("08:00"))
    [message] = service.messages
    assert {(kind, text.strip()) for kind, text in message.styles} == {
        *[("bold", "Title"), ("bold", "bold"), ("italic", "italic"), ("strike", "gone")],
        *[("code", "code"), ("quote", "quoted")],
        ("pre", "Host   Used\n-----  ----\n日本   91%\nweb-1  7%"),
    }
    assert message.links == ["https://e.example/a"]
    assert "• one\n• [ERROR]: disk_full" in message.text


def test_a_wide_table_becomes_one_record_for_each_row(home, telegram):
    table = f"| PR | Title |\n|-|-|\n| [7](https://e.example/7) | {'long ' * 20}|\n| 8 | b |"
    reporting(home, table, f"telegram:{telegram.chat}", format="markdown")
    home.tick(at("08:00"))
    assert texts(telegram) == [f"PR: 7\nTitle: {'long ' * 19}long\n\nPR: 8\nTitle: b"]


def test_telegram_follows_a_migrated_group_and_remembers_it(home, telegram):
    home.write_registry([], settings=QUICK)
    for text in ("one", "two"):
        home.cli("send", f"telegram:{telegram.migrated_chat}", text)
    assert [(each.chat, each.text) for each in telegram.messages] == [
        (telegram.chat, "one"),
        (telegram.chat, "two"),
    ]
    assert len(telegram.requests) == 3


def test_telegram_sends_plain_what_it_cannot_send_styled(home, telegram):
    refusal = {"ok": False, "error_code": 400, "description": "Bad Request: can't parse entities"}
    telegram.faults.append(lambda *_: (400, {}, json.dumps(refusal).encode()))
    home.cli("send", f"telegram:{telegram.chat}", "[a](https://e.example) @some_user", "--markdown")
    assert (texts(telegram), telegram.messages[0].pings) == (
        ["a @some_user\nhttps://e.example"],
        [],
    )


def test_a_bare_platform_is_its_home_channel_else_its_webhook(home, discord):
    connect(home, discord, DISCORD_WEBHOOK_URL=discord.webhook_url)
    home.cli("send", "discord", "one")
    connect(home, discord, DISCORD_HOME_CHANNEL=discord.other_chat)
    home.cli("send", "discord", "two")
    home.cli("send", f"discord:user:{discord.user}", "three")
    assert [each.chat for each in discord.messages] == [
        discord.chat,
        discord.other_chat,
        discord.user,
    ]
    assert (
        "/api/v10/webhooks/" in discord.requests[0].path and "wait=true" in discord.requests[0].path
    )


@pytest.mark.parametrize(
    ("target", "advice"),
    [("slack:#ops", "About tab"), ("discord:#ops", "Copy Channel ID"), ("telegram:#ops", "doctor")],
)
def test_a_name_where_an_id_is_needed_says_how_to_find_the_id(home, target, advice):
    reporting(home, "", target)
    assert advice in home.cli("validate", exits=1).stdout


@pytest.mark.parametrize("secret", ["whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "any plain text"])
def test_a_webhooks_signature_passes_the_reference_library(home, receiver, secret):
    connect(home, receiver, WEBHOOK_SECRET=secret)
    reporting(home, "né", f"webhook:{receiver.url}")
    home.tick(at("08:00"))
    [request] = receiver.requests
    verifier = Webhook(secret if "whsec_" in secret else secret.encode())
    body = verifier.verify(request.body, dict(request.headers))
    assert body.items() >= {"job": "a", "run": 1, "slot": at("08:00"), "text": "né"}.items()


def test_a_redirect_is_not_taken_for_a_delivery(home, site):
    site.pages |= {"/old": (302, {"Location": "/new"}, b""), "/new": (200, {}, b"")}
    reporting(home, "news", f"webhook:{site.url}/old")
    home.tick(at("08:00"))
    assert statuses(home) == ["dead"]


def test_a_missing_extra_gives_the_command_that_installs_it(home):
    reporting(home, "news", "apprise:json://127.0.0.1")
    code = "import sys; sys.modules['apprise'] = None; from runner.cli import cli\n"
    said = python(home, code + "cli(['validate', '--home', sys.argv[1]])").stdout
    assert "will wait" in said and "install 'apprise>=" in said


@pytest.mark.skipif(not shutil.which("ntfy"), reason="needs the ntfy server")
@pytest.mark.slow
def test_a_message_through_apprise_is_read_back_from_a_real_ntfy(home):
    with socket.create_server(("127.0.0.1", 0)) as free:
        host = f"127.0.0.1:{free.getsockname()[1]}"

    def stored():
        with suppress(OSError), urlopen(f"http://{host}/news/json?poll=1") as reply:
            return [[json.loads(line)["message"] for line in reply]]

    argv = ["ntfy", "serve", "--config", home.write("ntfy.yml", ""), "--listen-http", host]
    with subprocess.Popen(argv, env=home.env) as server:
        try:
            wait_until(stored)
            text = "\n".join(f"Zeile {number}: grüße <b> 🙂" for number in range(400))
            reporting(home, text, f"apprise:ntfy://{host}/news?mode=private")
            home.tick(at("08:00"))
            assert "\n".join(*stored()) == text
        finally:
            server.terminate()


@pytest.mark.slow
def test_apprise_goes_through_the_proxy_that_env_names(home, site):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        proxy.settimeout(30)
        asked = []

        def refuse():
            with suppress(OSError), proxy.accept()[0] as client:
                asked.append(client.recv(4096).split()[:2])
                client.sendall(b"HTTP/1.0 403 Forbidden\r\n\r\n")

        threading.Thread(target=refuse, daemon=True).start()
        home.write(".env", f"HTTPS_PROXY=http://127.0.0.1:{proxy.getsockname()[1]}\n")
        site.pages["/"] = (200, {}, b"")
        host = f"127.0.0.1:{site.port}"
        reporting(home, "né", [f"apprise:jsons://{host}/", f"apprise:json://{host}/"])
        home.tick(at("08:00"))
    assert asked == [[b"CONNECT", host.encode()]]
    assert statuses(home) == ["pending", "sent"]
    assert [json.loads(request.body)["message"] for request in site.requests] == ["né"]
