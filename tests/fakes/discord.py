"""A fake of Discord's bot API and webhooks."""

import math
import re

from fakes.markup import DISCORD, render
from fakes.service import (
    Refusal,
    Service,
    answering,
    decode,
    html_answer,
    is_true,
    json_answer,
    json_object,
    path_of,
    query_of,
)

BOT = {"id": "1100000000000000001", "username": "tick", "bot": True}
GUILD = "1100000000000000002"
MIB = 1024 * 1024
NO_PREVIEWS, SILENT = 4, 4096


def refusal(status, code, message):
    return Refusal(message, json_answer(status, {"code": code, "message": message}))


def invalid(field, why):
    errors = {field: {"_errors": [{"code": "BASE_TYPE_INVALID", "message": why}]}}
    body = {"code": 50035, "message": "Invalid Form Body", "errors": errors}
    return Refusal(f"{field}: {why}", json_answer(400, body))


def read_body(request):
    try:
        fields, uploads = decode(request)
        if "payload_json" in fields:
            fields = json_object(fields["payload_json"])
    except ValueError:
        raise refusal(400, 50109, "The request body contains invalid JSON.") from None
    if len(request.body) > 25 * MIB or any(len(data) > 10 * MIB for _, data in uploads.values()):
        raise refusal(413, 40005, "Request entity too large")
    if len(uploads) > 10 or not all(re.fullmatch(r"files\[\d+\]", name) for name in uploads):
        raise invalid("files", "Must be at most 10 parts named files[n].")
    for attachment in fields.get("attachments") or []:
        part = f"files[{attachment['id']}]"
        if part not in uploads:
            raise invalid("attachments", "Attachment data not found.")
        name, data = uploads[part]
        uploads[part] = attachment.get("filename", name), data
    return fields, dict(uploads.values())


def check_message(fields, files):
    content = fields.get("content") or ""
    if fields.get("embeds"):
        raise invalid("embeds", "The fake does not read embeds.")
    if not content.strip() and not files:
        raise refusal(400, 50006, "Cannot send an empty message")
    if len(content) > 2000:
        raise invalid("content", "Must be 2000 or fewer in length.")
    if len(str(fields.get("nonce", ""))) > 25:
        raise invalid("nonce", "Must be 25 or fewer in length.")
    if int(fields.get("flags") or 0) & ~(NO_PREVIEWS | SILENT):
        raise invalid("flags", "Holds a flag that cannot be set.")
    return content


def pings_in(content, allowed):
    """Only allowed_mentions is trusted to disarm a mention; code and backslashes are not."""
    parse = allowed.get("parse") or []
    if not set(parse) <= {"everyone", "roles", "users"}:
        raise invalid("allowed_mentions", "Unknown kind of mention.")
    if any(kind in parse and allowed.get(kind) for kind in ("roles", "users")):
        raise invalid("allowed_mentions", "parse and a list of ids are mutually exclusive.")
    pings = []
    for mention in re.finditer(r"@everyone|@here|<@([!&]?)(\d+)>", content):
        kind = {None: "everyone", "&": "roles"}.get(mention[1], "users")
        if kind in parse or mention[2] in map(str, allowed.get(kind) or []):
            pings.append(mention[2] or mention[0])
    return pings


class Discord(Service):
    token = "MTEwMDAwMDAwMDAwMDAwMDAwMQ.Gfake0.not-a-real-token_only-for-tests"
    chat = "1200000000000000001"
    other_chat = "1200000000000000002"
    thread = "1200000000000000003"
    direct_chat = "1200000000000000004"
    user = "1300000000000000001"
    webhook_id = "1400000000000000001"
    webhook_token = "fake-webhook-token_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLM"

    def __init__(self):
        super().__init__()
        self.env = {"DISCORD_BOT_TOKEN": self.token, "DISCORD_API_URL": f"{self.url}/api/v10"}
        self.webhook_url = f"{self.url}/api/webhooks/{self.webhook_id}/{self.webhook_token}"
        self.answers_by_nonce = {}

    def route(self, request):
        path = re.fullmatch(r"/api(/v10)?/(.*)", path_of(request))
        parts = path[2].split("/") if path else []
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
            case "GET", "channels", channel:
                return json_answer(200, self.find_channel(channel))
            case "GET", "users", "@me":
                return json_answer(200, BOT)
            case "POST", "users", "@me", "channels":
                if str(read_body(request)[0]["recipient_id"]) != self.user:
                    raise refusal(400, 50033, "Invalid Recipient(s)")
                return json_answer(200, self.find_channel(self.direct_chat))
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
            self.direct_chat: {"type": 1, "recipients": [{"id": self.user, "username": "ada"}]},
        }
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
        answer = self.deliver(query.get("thread_id", self.chat), fields, files, ["users"])
        return answer if is_true(query.get("wait")) else (204, {}, b"")

    def deliver(self, channel, fields, files, default_mentions):
        content, allowed = fields.get("content") or "", fields.get("allowed_mentions")
        seen = render(content.strip(), DISCORD)
        seen.pings = pings_in(content, {"parse": default_mentions} if allowed is None else allowed)
        places = {self.thread: (self.chat, self.thread), self.direct_chat: (self.user, None)}
        serial = self.record(*places.get(channel, (channel, None)), content, seen, files, fields)
        message = {"id": str(15 * 10**17 + serial), "channel_id": channel, "content": content}
        return json_answer(200, {**message, "author": BOT})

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
