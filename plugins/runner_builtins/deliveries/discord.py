"""`discord:CHANNEL[:THREAD]`, `discord:user:ID` and `discord:WEBHOOK_URL`."""

import json
import re
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from runner.api import (
    VERSION,
    Action,
    Attachment,
    DeliveryError,
    Heard,
    Post,
    Target,
    check_url,
    delivery,
)
from runner_builtins.chat import discord_markdown
from runner_builtins.chat.styled import Styled
from runner_builtins.chat.transport import Chat, address_of, endpoint

_ADDRESS = re.compile(
    r"user:\s*(?P<user>\d+)|(?P<channel>\d+)(?:\s*:\s*(?P<thread>\d+))?", re.ASCII
)
_NO_LINK_PREVIEWS = 4


@delivery("discord")
class Discord(Chat):
    """Posts to a Discord channel, thread, user or webhook."""

    longest = 2000
    gap = 0.5
    user_id = r"[0-9]+"

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        address = address_of(target, "DISCORD")
        self._ids = _parse(address)
        self._headers = {"User-Agent": f"DiscordBot (tickrunner, {VERSION})"}
        self._api = endpoint(target, "DISCORD", "https://discord.com/api/v10")
        # A copied URL has no version, and the old default gives Retry-After in other units.
        self._webhook = (
            None if self._ids else address.replace("/api/webhooks/", "/api/v10/webhooks/")
        )
        if self._ids:
            self._headers["Authorization"] = f"Bot {target.secret('DISCORD_BOT_TOKEN')}"
            self.chat = self._ids["thread"] or self._ids["channel"] or self._ids["user"]
            self.inbox = self.chat

    @staticmethod
    def check(address: str) -> object:
        return address and _parse(address)

    def render(self, piece: Styled, mentions: tuple[str, ...]) -> dict[str, Any]:
        ids = [each for each in mentions if each.isdigit()]
        everyone = {"everyone", "here"} & {each.lstrip("@") for each in mentions}
        content = discord_markdown.render(piece, ids)
        for word in {"everyone", "here"} - everyone if everyone else ():  # One switch allows both.
            content = content.replace(f"@{word}", f"@\N{ZERO WIDTH SPACE}{word}")
        allowed = {"parse": ["everyone"] if everyone else []}
        return {
            "content": content,
            "allowed_mentions": allowed | ({"users": ids, "roles": ids} if ids else {}),
        }

    def fits(self, payload: dict[str, Any]) -> bool:
        return len(payload["content"]) <= self.longest

    def post(self, payload: dict[str, Any], key: str) -> dict[str, Any] | None:
        body = payload | {"flags": _NO_LINK_PREVIEWS} | self._nonce(key)
        sent = self._call("POST", url := self._messages_url(), json=body)
        if self._webhook or "id" not in sent:
            return None
        return {"id": sent["id"], "url": url.removeprefix(self._api), "content": payload["content"]}

    def offer(
        self, payload: dict[str, Any], key: str, actions: tuple[Action, ...]
    ) -> dict[str, Any] | None:
        """Our own reactions are there to be tapped. Without them, a reader can still add one."""
        if receipt := self.post(payload, key):
            with suppress(DeliveryError):
                for action in actions:
                    time.sleep(min(self.rest, 1))
                    emoji = quote(action.emoji)
                    self._call("PUT", f"{self._url_of(receipt)}/reactions/{emoji}/@me")
        return receipt

    def amend(self, receipt: dict[str, Any], line: str) -> None:
        try:
            self._call("PATCH", self._url_of(receipt), json=self.amended(receipt, "content", line))
        except DeliveryError as error:
            if not error.permanent:  # Otherwise it has been deleted, and nothing is lost.
                raise

    def listen(
        self, cursor: Any, users: Collection[str], posts: list[Post], wait: float
    ) -> Iterator[Heard]:
        from runner_builtins.listeners.discord import listen

        channel = self._channel()

        def get(path: str, **query: int) -> Any:
            url = f"{self._api}/channels/{channel}/messages{path}"
            reply = self.target.http.request("GET", url, headers=self._headers, params=query)
            if path and reply.status == 404:
                return None
            if not reply.ok:
                said = reply.json.get("message")
                raise reply.error(said, retry_after=reply.json.get("retry_after"))
            return json.loads(reply.text)

        yield from listen(get, channel, cursor, users, posts)

    def _url_of(self, receipt: dict[str, Any]) -> str:
        return f"{self._api}{receipt['url']}/{receipt['id']}"

    def upload(self, file: Attachment, key: str) -> None:
        payload = json.dumps({"allowed_mentions": {"parse": []}} | self._nonce(key))
        files = {"files[0]": (file.name, file.data)}
        self._call("POST", self._messages_url(), data={"payload_json": payload}, files=files)

    def probe(self) -> str:
        if self._webhook:
            return f'the webhook "{self._call("GET", self._webhook).get("name")}" exists'
        bot = self._call("GET", f"{self._api}/users/@me").get("username")
        if self._ids["user"]:
            return f"{bot} can open the direct channel {self._channel()}"
        return (
            f"{bot} can see #{self._call('GET', f'{self._api}/channels/{self.chat}').get('name')}"
        )

    def _nonce(self, key: str) -> dict[str, Any]:
        """Discord then drops a second copy that comes within a few minutes. Webhooks have none."""
        return {} if self._webhook else {"nonce": key, "enforce_nonce": True}

    def _messages_url(self) -> str:
        if self._webhook:  # Without `wait`, Discord answers 204 even if the message is lost.
            return f"{self._webhook}{'&' if '?' in self._webhook else '?'}wait=true"
        return f"{self._api}/channels/{self._channel()}/messages"

    def _channel(self) -> str:
        if user := self._ids["user"]:
            url = f"{self._api}/users/@me/channels"
            return str(self._call("POST", url, json={"recipient_id": user})["id"])
        return str(self.chat)

    def _call(self, method: str, url: str, **body: Any) -> dict[str, Any]:
        reply = self.target.http.request(method, url, headers=self._headers, **body)
        self.rest = 0
        if reply.headers.get("X-RateLimit-Remaining") == "0":
            with suppress(ValueError):
                self.rest = float(reply.headers.get("X-RateLimit-Reset-After", ""))
        if reply.ok and ("id" in reply.json or reply.status == 204):
            return reply.json
        raise reply.error(reply.json.get("message"), retry_after=reply.json.get("retry_after"))


def _parse(address: str) -> dict[str, str]:
    """The ids in the address; none for a webhook."""
    if "://" in address:
        check_url(address)
        return {}
    if found := _ADDRESS.fullmatch(address):
        return found.groupdict("")
    raise ValueError(
        "a Discord target needs a numeric id or a webhook URL, not a name; turn on Developer Mode "
        'in Discord\'s settings, then right-click the channel and choose "Copy Channel ID"'
    )
