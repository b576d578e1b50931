"""Reading a Discord channel. The supervisor never posts: its output goes through the outbox."""

import json
import re
from datetime import datetime
from typing import Any

from runner.api import VERSION, Context, DeliveryError, JobError
from runner_builtins.chat.transport import endpoint
from runner_builtins.supervisor.protocol import Post

_PAGE, _MAX_PAGES = 100, 20
# Plain posts, replies and answers to commands. Other types are notices, such as "pinned a message".
_WRITTEN = (0, 19, 20, 23)


class Channel:
    def __init__(self, ctx: Context, channel_id: str) -> None:
        self._target = ctx.target()
        self._page_size = _PAGE
        self.id = channel_id
        if channel_id not in re.findall(r"\d+", self._target.secret("DISCORD_ALLOW_BOT_CHANNELS")):
            raise JobError(
                f"the channel {channel_id} is not in DISCORD_ALLOW_BOT_CHANNELS", "invalid_params"
            )
        self.peer = re.sub(r"\D", "", self._target.secret("DISCORD_INTER_AGENT_PEER_MENTION"))

    def own_id(self) -> str:
        return str(json.loads(self._get("users/@me"))["id"])

    def latest(self) -> list[Post]:
        return self._page()

    def after(self, cursor: int) -> list[Post]:
        posts: list[Post] = []
        for _ in range(_MAX_PAGES):  # The rest is for the next poll.
            posts += (page := self._page(after=posts[-1].id if posts else cursor))
            if len(page) < self._page_size:
                break
        return posts

    def _page(self, **query: int) -> list[Post]:
        """Oldest first, which is not how Discord lists them."""
        return sorted(
            Post(
                int(each["id"]),
                each["channel_id"],
                each["author"]["id"] if each.get("type", 0) in _WRITTEN else "",
                re.sub(r"\\([^\w\s]|_)", r"\1", _text_of(each)),
                [user["id"] for user in each["mentions"]],
                datetime.fromisoformat(each["timestamp"]).timestamp(),
            )
            for each in self._messages(**query)
        )

    def _messages(self, **query: int) -> Any:
        """The HTTP client cuts an answer off at 1 MiB, so long posts need shorter pages."""
        while self._page_size:
            try:
                path = f"channels/{self.id}/messages"
                return json.loads(self._get(path, limit=self._page_size, **query))
            except json.JSONDecodeError:
                self._page_size //= 4
        raise JobError(f"Discord's list of the posts in {self.id} is not JSON", "unreachable")

    def _get(self, path: str, **query: int) -> str:
        target = self._target
        url = f"{endpoint(target, 'DISCORD', 'https://discord.com/api/v10')}/{path}"
        headers = {"Authorization": f"Bot {target.secret('DISCORD_BOT_TOKEN')}"}
        headers["User-Agent"] = f"DiscordBot (tickrunner, {VERSION})"
        try:
            reply = target.http.request("GET", url, headers=headers, params=query)
            if not reply.ok:
                raise reply.error(reply.json.get("message"))
        except DeliveryError as error:
            raise JobError(str(error), "unreachable") from None
        return reply.text


def _text_of(post: dict[str, Any]) -> str:
    """Many bots report in embeds or components, with no content at all."""
    parts = [post.get("content")]
    for embed in post.get("embeds", ()):
        if embed.get("type", "rich") == "rich":  # The others are previews of links.
            parts += [embed.get("title"), embed.get("description")]
            parts += [f"{field['name']}: {field['value']}" for field in embed.get("fields", ())]
            parts.append(embed.get("footer", {}).get("text"))
    parts += map(_text_of, post.get("components", ()))
    parts += (_text_of(forwarded["message"]) for forwarded in post.get("message_snapshots", ()))
    return "\n".join(filter(None, parts))
