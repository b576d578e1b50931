"""The fakes that the home talks to."""

import json
import time
from contextlib import suppress

from fakes import telegram
from fakes.discord import Discord
from fakes.service import Refusal
from fakes.slack import Slack
from fakes.telegram_api import failure
from support.chats import Receiver

HOOK = "webhook:${HOOK}"


class Telegram(telegram.Telegram):
    refuses_long_polls = False  # That ends a worker which would listen on for a minute.

    def wait_for_update(self, timeout):
        if not self.refuses_long_polls:
            super().wait_for_update(timeout)
        if self.refuses_long_polls:
            raise Refusal("no long polls", failure(502, "Bad Gateway"))


class Hook(Receiver):
    """A webhook's body names its message and its run, so a second try differs from a repeat."""

    def __init__(self):
        super().__init__()
        self.env = {"HOOK": f"{self.url}/hook"}
        self.offers = []  # Each body with its time, whether it was then accepted or not.

    def answer(self, request):
        with suppress(ValueError):  # Its sender was killed in mid-request.
            self.offers.append(json.loads(request.body) | {"time": time.time()})
            return super().answer(request)
        return None


FAKES = {"telegram": Telegram, "discord": Discord, "slack": Slack, "hook": Hook}
CHATS = ("telegram", "discord", "slack")
