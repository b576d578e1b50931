"""`slack:CHANNEL[:THREAD_TS]` and `slack:WEBHOOK_URL`."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from runner.api import (
    Action,
    Attachment,
    DeliveryError,
    Heard,
    Post,
    Reply,
    Target,
    check_url,
    delivery,
)
from runner_builtins.chat.styled import Styled, utf16_length
from runner_builtins.chat.transport import Chat, address_of, endpoint

_ADDRESS = re.compile(r"([CGDZUW][A-Z0-9]{2,})(?:\s*:\s*(\d+\.\d+))?")
_PASSING_ERRORS = (
    *("ratelimited", "rate_limited", "service_unavailable", "request_timeout"),
    *("internal_error", "fatal_error", "team_added_to_org"),
)
_HINTS = {
    "not_in_channel": "; invite the bot with /invite",
    "invalid_auth": "; check SLACK_BOT_TOKEN",
    "missing_scope": "; the app needs the scopes chat:write and files:write, and for chat control "
    "channels:history, reactions:read and reactions:write",
}


@delivery("slack")
class Slack(Chat):
    """Posts to a Slack channel, thread or webhook."""

    longest = 4000  # Slack itself would split a longer text, and break its fences.
    gap = 1
    user_id, takes_bare_commands = r"[UW][A-Z0-9]+", True

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        address = address_of(target, "SLACK")
        self.chat, thread = _parse(address)
        self._thread = {"thread_ts": thread} if thread else {}
        self._webhook = None if self.chat else address
        self._token = target.secret("SLACK_BOT_TOKEN") if self.chat else None
        self.takes_files = bool(self.chat and self.chat[0] not in "UW")  # Not to a user's id.
        self.inbox = self.chat if self.takes_files else None

    @staticmethod
    def check(address: str) -> object:
        return address and _parse(address)

    def render(self, piece: Styled, mentions: tuple[str, ...]) -> dict[str, Any]:
        from runner_builtins.chat.slack_mrkdwn import render

        return render(piece, mentions)

    def fits(self, payload: dict[str, Any]) -> bool:
        return utf16_length(payload["text"]) <= self.longest

    def post(self, payload: dict[str, Any], key: str) -> dict[str, Any] | None:
        payload = payload | {"unfurl_links": False, "unfurl_media": False}
        if not self._webhook:
            place = {"channel": self.chat} | self._thread
            sent = self._call("chat.postMessage", json=payload | place)
            return {"id": sent.get("ts"), "channel": sent.get("channel"), "text": payload["text"]}
        reply = self.target.http.request("POST", self._webhook, json=payload)
        if not (reply.ok and (reply.text.strip() == "ok" or reply.json.get("ok"))):
            raise reply.error()
        return None

    def offer(
        self, payload: dict[str, Any], key: str, actions: tuple[Action, ...]
    ) -> dict[str, Any] | None:
        """Our own reactions are there to be tapped. Without them, a reader can still add one."""
        from runner_builtins.listeners.slack import EMOJI_NAMES

        if receipt := self.post(payload, key):
            place = {"channel": receipt["channel"], "timestamp": receipt["id"]}
            with suppress(DeliveryError):
                for name in filter(None, (EMOJI_NAMES.get(each.emoji) for each in actions)):
                    self._call("reactions.add", data=place | {"name": name})
        return receipt

    def amend(self, receipt: dict[str, Any], line: str) -> None:
        place = {"channel": receipt["channel"], "ts": receipt["id"]}
        try:
            self._call("chat.update", json=place | self.amended(receipt, "text", line))
        except DeliveryError as error:
            if not error.permanent:  # Otherwise it has been deleted, and nothing is lost.
                raise

    def listen(
        self, cursor: Any, users: Collection[str], posts: list[Post], wait: float
    ) -> Iterator[Heard]:
        from runner_builtins.listeners.slack import listen

        def call(method: str, **arguments: Any) -> dict[str, Any]:
            return self._call(method, data={"channel": self.chat, **arguments})

        return listen(call, self.chat or "", cursor, users, posts)

    def upload(self, file: Attachment, key: str) -> None:
        about = {"filename": file.name, "length": len(file.data)}
        place = self._call("files.getUploadURLExternal", data=about)
        stored = self.target.http.request("POST", place["upload_url"], data=file.data)
        if not stored.ok:
            raise stored.error("the upload failed")
        files = json.dumps([{"id": place["file_id"], "title": file.name}])
        shared = {"files": files, "channel_id": self.chat, **self._thread}
        self._call("files.completeUploadExternal", data=shared)

    def probe(self) -> str | None:
        if self._webhook:
            return None
        token_works = f"the token works in {self._call('auth.test').get('team')}"
        if not self.takes_files:
            return token_works
        reply = self._request("conversations.info", data={"channel": self.chat})
        if reply.json.get("error") == "missing_scope":
            return f"{token_works}; checking the channel needs the scope channels:read"
        channel = _answer(reply)["channel"]
        if channel.get("is_member") is False:
            raise DeliveryError(f"the bot is not in #{channel.get('name')}; use /invite")
        return f"{token_works}, and the bot can see #{channel.get('name')}"

    def _call(self, method: str, **body: Any) -> dict[str, Any]:
        return _answer(self._request(method, **body))

    def _request(self, method: str, **body: Any) -> Reply:
        url = f"{endpoint(self.target, 'SLACK', 'https://slack.com/api')}/{method}"
        headers = {"Authorization": f"Bearer {self._token}"}
        if "json" in body:
            headers["Content-Type"] = "application/json; charset=utf-8"
        return self.target.http.request("POST", url, headers=headers, **body)


def _answer(reply: Reply) -> dict[str, Any]:
    """Slack reports most failures with status 200."""
    if reply.ok and reply.json.get("ok"):
        return reply.json
    if reply.ok and isinstance(code := reply.json.get("error"), str):
        raise reply.error(code + _HINTS.get(code, ""), permanent=code not in _PASSING_ERRORS)
    raise reply.error(reply.json.get("error"))


def _parse(address: str) -> tuple[str | None, str | None]:
    """The channel and the thread; neither for a webhook."""
    if "://" in address:
        check_url(address)
        return None, None
    if found := _ADDRESS.fullmatch(address):
        return found[1], found[2]
    raise ValueError(
        "a Slack target needs a channel id such as C0123ABCD9, or a webhook URL, not a name; "
        "click the channel's name in Slack, and its id is at the bottom of the About tab"
    )
