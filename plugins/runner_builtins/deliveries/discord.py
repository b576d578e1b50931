"""`discord:CHANNEL[:THREAD]`, `discord:user:ID` and `discord:WEBHOOK_URL`."""

import json
import re
from contextlib import suppress
from typing import Any

from runner.api import VERSION, Attachment, Target, check_url, delivery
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

    def post(self, payload: dict[str, Any], key: str) -> None:
        payload = payload | {"flags": _NO_LINK_PREVIEWS} | self._nonce(key)
        self._call("POST", self._messages_url(), json=payload)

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
