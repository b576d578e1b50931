"""`apprise:URL`: the services that the Apprise library knows."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from runner.api import DeliveryError, Message, Target, Transport, delivery, import_extra
from runner_builtins.chat.splitting import split
from runner_builtins.chat.styled import Styled, for_display

_MOST_BYTES = 3500  # Some servers, ntfy among them, take less than Apprise believes.
_NETWORK_VARIABLES = ("HTTPS_PROXY", "NO_PROXY", "REQUESTS_CA_BUNDLE")
_PING = re.compile(r"(?<![\w/])@(?=[\w&!])|<(?=[!@])")


@delivery("apprise")
class Apprise(Transport):
    """Sends through Apprise."""

    reaches_people = True
    max_attempts = 10  # Apprise does not say whether a failure will pass.

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        apprise = import_extra("apprise", "apprise").Apprise()
        if not apprise.add(target.address):
            raise ValueError("Apprise does not understand this URL")
        self._server = apprise[0]

    @staticmethod
    def check(address: str) -> None:
        if "://" not in address:
            raise ValueError("an apprise target needs a URL, as in apprise:ntfys://ntfy.sh/topic")

    def split(self, message: Message) -> Iterator[dict[str, Any]]:
        takes_files = self._server.attachment_support
        text = for_display(message.text) + ("" if takes_files else message.unattached())
        if message.format == "markdown":
            from runner_builtins.chat.markdown import read_markdown

            text = read_markdown(text).with_urls_spelt_out()
        # Apprise passes mentions on to the chat services, and has no switch against it.
        text = _PING.sub("\\g<0>\N{ZERO WIDTH SPACE}", self.target.redact(text))
        limit = min(self._server.body_maxlen or _MOST_BYTES, _MOST_BYTES)
        for piece in split(Styled(text), lambda piece: len(piece.text.encode()) <= limit, limit):
            yield {"text": piece.text}
        for place, file in enumerate(message.files if takes_files else ()):
            yield {"text": file.name, "file": place}

    def send(self, message: Message, part: dict[str, Any]) -> None:
        from tempfile import TemporaryDirectory

        from runner_builtins.deliveries.apprise_call import notify, notify_with

        target, attached = self.target, None
        variables = {
            name: value
            for name in _NETWORK_VARIABLES
            if (value := target.variable(name) or target.variable(name.lower()))
        }
        with TemporaryDirectory() as folder:
            if "file" in part:
                file = message.files[part["file"]]
                Path(attached := f"{folder}/{file.name}").write_bytes(file.data)
            what, seconds = (target.address, part["text"], attached), target.settings.send_timeout
            if failure := notify_with(variables, seconds, *what) if variables else notify(*what):
                raise DeliveryError(failure)
