"""Reading a Discord channel. The supervisor never posts: its output goes through the outbox."""

import json
import re
from datetime import datetime
from typing import Any

from runner.api import VERSION, Context, DeliveryError, JobError
from runner_builtins.chat.transport import endpoint
from runner_builtins.supervisor.protocol import Post

_PAGE, _MAX_PAGES = 100, 20


class Channel:
    def __init__(self, ctx: Context, channel_id: str) -> None:
        self._target = ctx.target()
        self.id = channel_id
        if channel_id not in re.findall(r"\d+", self._target.secret("DISCORD_ALLOW_BOT_CHANNELS")):
            raise JobError(
                f"the channel {channel_id} is not in DISCORD_ALLOW_BOT_CHANNELS", "invalid_params"
            )
        self.peer = re.sub(r"\D", "", self._target.secret("DISCORD_INTER_AGENT_PEER_MENTION"))

    def own_id(self) -> str:
        return str(self._get("users/@me")["id"])

    def latest(self) -> list[Post]:
        return self._page()

    def after(self, cursor: int) -> list[Post]:
        posts: list[Post] = []
        for _ in range(_MAX_PAGES):  # The rest is for the next poll.
            posts += (page := self._page(after=posts[-1].id if posts else cursor))
            if len(page) < _PAGE:
                break
        return posts

    def _page(self, **query: int) -> list[Post]:
        """Oldest first, which is not how Discord lists them."""
        return sorted(
            Post(
                int(each["id"]),
                each["channel_id"],
                each["author"]["id"],
                re.sub(r"\\([^\w\s]|_)", r"\1", _text_of(each)),
                [user["id"] for user in each["mentions"]],
                datetime.fromisoformat(each["timestamp"]).timestamp(),
            )
            for each in self._get(f"channels/{self.id}/messages", limit=_PAGE, **query)
        )

    def _get(self, path: str, **query: int) -> Any:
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
        return json.loads(reply.text)


def _text_of(post: dict[str, Any]) -> str:
    """Many bots report in embeds, with no content at all."""
    parts = [post["content"]]
    for embed in post.get("embeds", ()):
        if embed.get("type", "rich") == "rich":  # The others are previews of links.
            parts += [embed.get("title"), embed.get("description")]
            parts += [f"{field['name']}: {field['value']}" for field in embed.get("fields", ())]
    return "\n".join(filter(None, parts))
