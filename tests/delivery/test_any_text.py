"""For any text, the strict fakes accept every part, nobody is pinged, and nothing is lost."""

import random
import re
from datetime import UTC, datetime

import pytest

from runner.api import Message
from runner.home import Home
from runner.plugins.loading import load_plugins
from runner.registry.model import Settings
from runner.registry.targets import open_transport
from runner.secrets import Secrets
from runner_builtins.chat.markdown import read_markdown
from support.chats import CHATS

FRAGMENTS = [
    *"*_~`|\\[]()<>&#-!:.",
    *("**", "***", "__", "~~", "``", "```", "||", "\\\\", "1.", "&lt;", "<b>", "</b>"),
    *(
        "@everyone",
        "@some_user",
        "<!channel>",
        "<@123456789012345678>",
        "🙂",
        "👩‍👩‍👧",
        "é",
        "日本",
    ),
    *("\n", "\n", "\n\n", " ", " ", " ", " ", "    ", "\n> ", "\n- ", "\n# ", "\n1. ", "\n```\n"),
    *(" https://e.example/a_b ", "](https://e.example/x)", "](http://localhost)"),
    "\n| a | b |\n|-|-|\n|",
]


def any_text(rng):
    def fragment(number):
        if rng.random() < 0.002:
            return rng.choice(FRAGMENTS) * rng.randint(30, 600)
        word = f"w{number}w"
        styled = rng.choice(["**{}**", "*{}*", "`{}`", "~~{}~~", "[{}](https://e.example/)"])
        return rng.choice([word, styled.format(word), *rng.choices(FRAGMENTS, k=3)])

    return "".join(map(fragment, range(rng.choice([3, 10, 30, 100, 1200]))))


def send(home, service, transport, text, format):
    service.messages.clear()
    fields = {"id": 1, "kind": "output", "job": "a", "run_id": 1, "mentions": (), "files": []}
    fields |= {"key": random.randbytes(8).hex(), "slot": datetime.now(UTC), "home": home.path}
    message = Message(text=text, format=format, target=transport.target, **fields)
    for part in transport.split(message):
        transport.send(message, part)
    assert service.refused == [] and not any(each.pings for each in service.messages)
    if files := [each.files for each in service.messages if each.files]:
        return next(iter(files[0].values())).decode()
    return "".join(each.text for each in service.messages)


@pytest.fixture
def transport(home, service):
    return open_transport(
        service.target, load_plugins(None), Settings(), Secrets(Home(home.path), Settings())
    )


def without_spaces(text):
    return re.sub(r"[\s\u200b]", "", text)


def check(home, service, transport, text, format):
    seen = send(home, service, transport, text, format)
    if format == "text" or seen == text:  # The latter came as a file.
        assert without_spaces(seen) == without_spaces(text)
        return
    meant = read_markdown(text)
    languages = " ".join(mark.value for mark in meant.marks if mark.kind == "pre")
    assert [word for word in re.findall(r"w\d+w", text) if word not in seen + languages] == []
    # No marker of ours may show. Slack may have to spell a link's URL out.
    shown, text = without_spaces(seen), without_spaces(meant.text)
    for spelt_out in {f"({mark.value})" for mark in meant.marks if mark.kind == "link"}:
        shown, text = shown.replace(spelt_out, ""), text.replace(spelt_out, "")
    assert shown == text


@pytest.mark.parametrize("service", CHATS, indirect=True)
@pytest.mark.parametrize("format", ["text", "markdown"])
def test_any_text_arrives_whole(home, service, transport, format):
    rng = random.Random(service.name)
    for _ in range(150):
        check(home, service, transport, any_text(rng), format)
