"""A fake of Discord's bot API and webhooks."""

import math
import re
from urllib.parse import unquote

from fakes.discord_api import BOT, GUILD, check_message, invalid, pings_in, read_body, refusal
from fakes.discord_reading import DiscordReading
from fakes.markup import DISCORD, render
from fakes.service import (
    Refusal,
    Service,
    answering,
    html_answer,
    is_true,
    json_answer,
    path_of,
    query_of,
)


class Discord(DiscordReading, Service):
    token = "MTEwMDAwMDAwMDAwMDAwMDAwMQ.Gfake0.not-a-real-token_only-for-tests"
    chat = "1200000000000000001"
    other_chat = "1200000000000000002"
    thread = "1200000000000000003"
    direct_chat = "1200000000000000004"
    webhook_id = "1400000000000000001"
    webhook_token = "fake-webhook-token_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLM"

    def __init__(self):
        super().__init__()
        self.env = {"DISCORD_BOT_TOKEN": self.token, "DISCORD_API_URL": f"{self.url}/api/v10"}
        self.webhook_url = f"{self.url}/api/webhooks/{self.webhook_id}/{self.webhook_token}"
        self.answers_by_nonce = {}

    def route(self, request):
        path = re.fullmatch(r"/api(/v10)?/(.*)", path_of(request))
        parts = [unquote(part) for part in path[2].split("/")] if path else []
        if len(parts) == 3 and parts[0] == "webhooks":
            return self.route_webhook(request, *parts[1:])
        if not path or not path[1]:
            raise refusal(404, 0, "404: Not Found")
        if not re.match(r"DiscordBot \(\S+, ?\S+\)", request.headers.get("User-Agent", "")):
            raise Refusal("User-Agent", refusal(403, 40333, "internal network error").answer)
        if request.headers.get("Authorization") != f"Bot {self.token}":
            raise refusal(401, 0, "401: Unauthorized")
        match request.method, *parts:
            case "POST", "channels", channel, "messages":
                return self.post(request, self.create_message, request, channel)
            case "GET", "channels", channel, "messages":
                return self.read(request, self.list_messages, channel, query_of(request))
            case "GET", "channels", channel, "messages", message:
                return self.read(request, self.get_message, channel, message)
            case "PATCH", "channels", channel, "messages", message:
                return self.change(request, self.edit_message, channel, message, request)
            case "PUT", "channels", channel, "messages", message, "reactions", emoji, "@me":
                return self.change(request, self.add_reaction, channel, message, emoji)
            case "GET", "channels", channel, "messages", message, "reactions", emoji:
                query = query_of(request)
                return self.read(request, self.list_reactors, channel, message, emoji, query)
            case "GET", "channels", channel:
                return json_answer(200, self.find_channel(channel))
            case "GET", "users", "@me":
                return json_answer(200, BOT)
            case "POST", "users", "@me", "channels":
                recipient = str(read_body(request)[0]["recipient_id"])
                if recipient not in self.direct_chats:
                    raise refusal(400, 50033, "Invalid Recipient(s)")
                return json_answer(200, self.find_channel(self.direct_chats[recipient]))
        raise refusal(404, 0, "404: Not Found")

    def route_webhook(self, request, webhook_id, token):
        if webhook_id != self.webhook_id:
            raise refusal(404, 10015, "Unknown Webhook")
        if token != self.webhook_token:
            raise refusal(401, 50027, "Invalid Webhook Token")
        if request.method == "POST":
            return self.post(request, self.execute_webhook, request)
        if request.method != "GET":
            raise refusal(405, 0, "405: Method Not Allowed")
        place = {"channel_id": self.chat, "guild_id": GUILD}
        return json_answer(
            200, {"id": webhook_id, "token": token, "type": 1, "name": "Tick", **place}
        )

    def malformed(self, reason):
        return invalid("body", reason)

    def find_channel(self, channel):
        known = {
            self.chat: {"type": 0, "name": "alerts", "guild_id": GUILD},
            self.other_chat: {"type": 0, "name": "reports", "guild_id": GUILD},
            self.thread: {"type": 11, "name": "nightly", "guild_id": GUILD, "parent_id": self.chat},
        }
        for user, direct in self.direct_chats.items():
            known[direct] = {"type": 1, "recipients": [self.person(user)]}
        if not channel.isdigit():
            raise invalid("channel_id", f'Value "{channel}" is not snowflake.')
        if channel not in known:
            raise refusal(404, 10003, "Unknown Channel")
        return {"id": channel, **known[channel]}

    def create_message(self, request, channel):
        self.find_channel(channel)
        fields, files = read_body(request)
        check_message(fields, files)
        nonce = str(fields.get("nonce") or "")
        # A nonce belongs to the author, so a repeat in another channel is swallowed too.
        if is_true(fields.get("enforce_nonce")) and nonce in self.answers_by_nonce:
            return self.answers_by_nonce[nonce]
        answer = self.deliver(channel, fields, files, ["everyone", "roles", "users"])
        if nonce:
            self.answers_by_nonce[nonce] = answer
        return answer

    def execute_webhook(self, request):
        query = query_of(request)
        if query.get("thread_id", self.thread) != self.thread:
            raise refusal(400, 10003, "Unknown Channel")
        fields, files = read_body(request)
        check_message(fields, files)
        author = {"id": self.webhook_id, "username": "Tick", "bot": True}
        answer = self.deliver(query.get("thread_id", self.chat), fields, files, ["users"], author)
        return answer if is_true(query.get("wait")) else (204, {}, b"")

    def deliver(self, channel, fields, files, default_mentions, author=BOT):
        content, allowed = fields.get("content") or "", fields.get("allowed_mentions")
        seen = render(content.strip(), DISCORD)
        seen.pings = pings_in(content, {"parse": default_mentions} if allowed is None else allowed)
        original = self.replied_to(channel, fields)
        message = self.new_message(channel, author, content.strip(), seen.pings, original)
        if author != BOT:
            message["webhook_id"] = author["id"]
        message["attachments"] = [
            {"id": self.snowflake(), "filename": name, "size": len(data)}
            for name, data in files.items()
        ]
        self.record(*self.place(channel), content, seen, files, fields, message["id"])
        return json_answer(200, self.shown(message))

    def server_error(self):
        return answering(refusal(500, 0, "500: Internal Server Error").answer)

    def ok_false(self):
        return answering(html_answer(200, "The proxy could not reach the site"))

    def bad_request(self):
        return answering(refusal(400, 200000, "Message was blocked by automatic moderation").answer)

    def forbidden(self):
        return answering(refusal(403, 50013, "Missing Permissions").answer)

    def rate_limited(self, seconds):
        body = {"message": "You are being rate limited.", "retry_after": seconds, "global": False}
        headers = {
            "Retry-After": math.ceil(seconds),
            "X-RateLimit-Remaining": 0,
            "X-RateLimit-Reset-After": seconds,
        }
        return answering(json_answer(429, body, headers))
