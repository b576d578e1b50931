"""For any text, the strict fakes accept every part, nobody is pinged, and nothing is lost."""

import random

import pytest

from runner.base.home import Home
from runner.model.settings import Settings
from runner.plugins.loading import load_plugins
from runner.registry.targets import open_transport
from runner.secrets import Secrets
from support.any_text import FRAGMENTS, check_arrives_whole
from support.chats import CHATS


def any_text(rng):
    def fragment(number):
        if rng.random() < 0.002:
            return rng.choice(FRAGMENTS) * rng.randint(30, 600)
        word = f"w{number}w"
        styled = rng.choice(["**{}**", "*{}*", "`{}`", "~~{}~~", "[{}](https://e.example/)"])
        return rng.choice([word, styled.format(word), *rng.choices(FRAGMENTS, k=3)])

    return "".join(map(fragment, range(rng.choice([3, 10, 30, 100, 1200]))))


@pytest.fixture
def transport(home, service):
    return open_transport(
        service.target, load_plugins(None), Settings(), Secrets(Home(home.path), Settings())
    )


@pytest.mark.parametrize("service", CHATS, indirect=True)
@pytest.mark.parametrize("format", ["text", "markdown"])
@pytest.mark.parametrize("count", [5, pytest.param(150, marks=pytest.mark.slow)])
@pytest.mark.slow
def test_any_text_arrives_whole(home, service, transport, format, count):
    rng = random.Random(service.name)
    for _ in range(count):
        check_arrives_whole(home, service, transport, any_text(rng), format)
