"""The chat service and the model of the typical day, on loopback."""

import json
import re

from fakes.models import Models
from fakes.service import path_of
from fakes.telegram import Telegram
from fakes.telegram_api import success

REPORT = re.compile(r"report of (\w+)")


class Chat(Telegram):
    """Also accepts the calls with which a gateway sets up its bot."""

    was_polled = False

    def wait_for_update(self, timeout):
        """The first poll returns at once, because Hermes sends nothing here until one has."""
        was_polled, self.was_polled = self.was_polled, True
        if was_polled:
            super().wait_for_update(timeout)

    def route(self, request):
        method = path_of(request).rpartition("/")[2].lower()
        if method == "getwebhookinfo":
            return success({"url": "", "has_custom_certificate": False, "pending_update_count": 0})
        if method.startswith(("set", "delete", "sendchataction")):
            return success(True)
        return super().route(request)

    def send_message(self, fields):
        """The fake refuses Hermes's markup, and Hermes would pay for sending again."""
        return super().send_message({key: fields[key] for key in fields if key != "parse_mode"})

    def reports(self, since=0):
        """The job that each message came from, after the first `since`."""
        found = (REPORT.search(message.text) for message in self.messages[since:])
        return [match[1] for match in found if match]


class Model(Models):
    """Answers at once, in words that only it says, so a message shows that it was asked."""

    name = "gpt-4o"

    def __init__(self):
        super().__init__()
        self.reply = self.write_report

    def write_report(self, body):
        asked = re.findall(r"Write about (\w+)\.", json.dumps(body))
        return f"This is the report of {asked[-1]}." if asked else "Hello."
