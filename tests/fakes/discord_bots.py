"""The Discord fake with several bots in one channel, whose history they can read."""

import re
from datetime import UTC, datetime

from fakes.discord import Discord
from fakes.service import json_answer, path_of, query_of


class DiscordBots(Discord):
    """A bot's token is "bot-token-" and its user id. Posting is checked as strictly as ever."""

    def __init__(self):
        super().__init__()
        self.history = []

    def say(self, author, content, mentioned=None, embeds=()):
        ids = re.findall(r"<@(\d+)>", content) if mentioned is None else mentioned
        post = {
            "id": str(995 + len(self.history)),
            "channel_id": self.chat,
            "author": {"id": author},
            "embeds": list(embeds),
        }
        post |= {"content": content, "mentions": [{"id": each} for each in ids]}
        self.history.append(post | {"timestamp": datetime.now(UTC).isoformat()})

    def answer(self, request):
        with self.lock:
            bot, path = request.headers["Authorization"].rpartition("-")[2], path_of(request)
            if request.method == "GET" and path.endswith("/users/@me"):
                return json_answer(200, {"id": bot})
            if request.method == "GET" and path.endswith(f"/channels/{self.chat}/messages"):
                query = query_of(request)
                limit = int(query["limit"])
                assert 1 <= limit <= 100
                later = [
                    post for post in self.history if int(post["id"]) > int(query.get("after", 0))
                ]
                return json_answer(
                    200, (later[:limit] if "after" in query else later[-limit:])[::-1]
                )
            request.headers.replace_header("Authorization", f"Bot {self.token}")
            before, answer = len(self.messages), super().answer(request)
            for message in self.messages[before:]:
                self.say(bot, message.raw, message.pings)
            return answer
