import signal

import pytest

from fakes.discord import Discord
from fakes.models import Models
from fakes.slack import Slack
from fakes.telegram import Telegram
from support.chats import EVERY_REMOTE, Receiver, connect
from support.web import Site

pytest_plugins = ["support.warm.plugin"]

# In the background of a shell the suite ignores SIGINT, and its children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def home(new_home):
    return new_home("home")


@pytest.fixture
def site():
    with Site() as site:
        yield site


def _connected(fake_class):
    @pytest.fixture
    def fixture(home):
        with fake_class() as fake:
            connect(home, fake)
            yield fake

    return fixture


telegram, discord, slack, receiver = map(_connected, (Telegram, Discord, Slack, Receiver))
models = _connected(Models)


@pytest.fixture
def service(request, home):
    """The fake for a name in EVERY_REMOTE, with `target` and `expected_thread` set on it."""
    fake_class, target, in_thread = EVERY_REMOTE[request.param]
    with fake_class() as fake:
        connect(home, fake)
        fake.name, fake.target = request.param, target.format(fake)
        fake.expected_thread = fake.thread if in_thread else None
        yield fake
