"""A fake of Slack's Web API and incoming webhooks."""

import re
from dataclasses import dataclass

from fakes.markup import Seen
from fakes.service import (
    Refusal,
    Service,
    decode,
    is_json,
    json_object,
    path_of,
    query_of,
    structured,
)
from fakes.slack_api import BOT, IDENTITY, WEBHOOK, failure, success
from fakes.slack_reading import SlackReading
from fakes.slack_text import SlackError, read_message

FORM_ONLY = (
    "conversations.info",
    "conversations.replies",
    "files.getUploadURLExternal",
    "reactions.get",
)


@dataclass
class Upload:
    name: str
    length: int
    content: bytes | None = None


def plain(status, word, headers=None):
    return status, {"Content-Type": "text/plain", **(headers or {})}, word.encode()


def plain_refusal(status, word):
    return Refusal(word, plain(status, word))


def either(api, webhook):
    """A fault that the API and webhooks report differently."""
    return lambda request, _accept: webhook if request.path.startswith("/services/") else api


class Slack(SlackReading, Service):
    token = "xoxb-0000000000-0000000000000-FakeTokenOnlyForTests"
    chat = "C0ALERTS001"
    other_chat = "C0REPORTS01"
    chat_name = "alerts"
    other_chat_name = "reports"
    direct_chat = "D0ADA000001"
    thread = "1700000000.000100"
    webhook_path = "/services/T0EXAMPLE1/B0EXAMPLE1/FakeWebhookSecretForTests"

    def __init__(self):
        super().__init__()
        self.env = {"SLACK_BOT_TOKEN": self.token, "SLACK_API_URL": f"{self.url}/api"}
        self.webhook_url = self.url + self.webhook_path
        self.names = {self.chat: self.chat_name, self.other_chat: self.other_chat_name}
        self.uploads = {}

    def route(self, request):
        area, _, rest = path_of(request)[1:].partition("/")
        if area == "services":
            return self.route_webhook(request)
        if area == "upload":
            return self.store_upload(request, rest)
        if area != "api":
            raise plain_refusal(404, "not_found")
        try:
            return self.route_api(request, rest)
        except SlackError as error:
            raise Refusal(": ".join(error.args), failure(error.args[0])) from None

    def route_api(self, request, method):
        try:
            body = {} if is_json(request) and method in FORM_ONLY else decode(request)[0]
        except ValueError:
            raise SlackError("invalid_json" if is_json(request) else "invalid_form_data") from None
        form_token = None if is_json(request) else body.get("token")
        credentials = request.headers.get("Authorization") or (
            form_token and f"Bearer {form_token}"
        )
        if credentials != f"Bearer {self.token}":
            raise SlackError("invalid_auth" if credentials else "not_authed")
        fields = query_of(request) | body
        if method in self.readers:
            return self.read(request, self.read_in_scope, method, fields)
        self.check_scope(method)
        match method:
            case "chat.update":
                return self.change(request, self.update_message, fields)
            case "reactions.add":
                return self.change(request, self.add_reaction, fields)
            case "chat.postMessage":
                return self.post(request, self.post_message, fields)
            case "files.completeUploadExternal":
                return self.post(request, self.complete_upload, fields)
            case "files.getUploadURLExternal":
                return self.start_upload(fields)
            case "auth.test":
                return success(**IDENTITY, bot_id=BOT["bot_id"])
            case "conversations.info":
                channel = self.find_channel(fields["channel"])
                about = {"name": self.names.get(channel), "is_member": True, "is_archived": False}
                return success(channel={"id": channel, **about})
        raise SlackError("method_deprecated" if method == "files.upload" else "unknown_method")

    def route_webhook(self, request):
        path = path_of(request)
        if path.rpartition("/")[0] != self.webhook_path.rpartition("/")[0]:
            raise plain_refusal(404, "no_service")
        if path != self.webhook_path:
            raise plain_refusal(403, "invalid_token")
        if request.method != "POST":
            raise plain_refusal(400, "invalid_payload")
        return self.post(request, self.post_to_webhook, request)

    def malformed(self, reason):
        return Refusal(f"invalid_arguments: {reason}", failure("invalid_arguments"))

    def find_channel(self, channel):
        if channel not in (*self.names, *self.direct_chats.values()):
            raise SlackError("channel_not_found")
        return channel

    def post_message(self, fields):
        # Only this method takes a name or a user in place of a channel id.
        aliases = {sign + name: key for key, name in self.names.items() for sign in ("", "#")}
        aliases |= self.direct_chats
        channel = self.find_channel(aliases.get(fields["channel"], fields["channel"]))
        raw, seen = read_message(fields)
        message = self.deliver(channel, fields, raw, seen, {})
        return success(channel=channel, ts=message["ts"], message=message)

    def post_to_webhook(self, request):
        try:
            fields = decode(request)[0]
            if not is_json(request):
                fields = json_object(fields["payload"])
            if any(block.get("type") == "markdown" for block in fields.get("blocks") or []):
                raise Refusal("markdown block in a webhook", plain(500, ""))
            raw, seen = read_message(fields | {"markdown_text": None})
            self.deliver(self.chat, fields, raw, seen, {}, WEBHOOK)
        except SlackError as error:
            raise Refusal(": ".join(error.args), plain(400, error.args[0])) from None
        except (AttributeError, KeyError, TypeError, ValueError):
            raise plain_refusal(400, "invalid_payload") from None
        return plain(200, "ok")

    def start_upload(self, fields):
        name, length = fields["filename"], int(fields["length"])
        if not name or length <= 0:
            raise SlackError("missing_argument")
        with self.lock:
            file_id = f"F{next(self.serials):010}"
            self.uploads[file_id] = Upload(name, length)
        return success(upload_url=f"{self.url}/upload/v1/{file_id}-FakeSignature", file_id=file_id)

    def store_upload(self, request, ticket):
        upload = self.uploads.get(ticket.removeprefix("v1/").removesuffix("-FakeSignature"))
        if not upload or request.method != "POST":
            raise plain_refusal(404, "no such upload")
        content = request.body
        if request.headers.get_content_type() == "multipart/form-data":
            [(_, content)] = decode(request)[1].values()
        if len(content) != upload.length:
            raise plain_refusal(400, "not the announced length")
        upload.content = content
        return plain(200, f"OK - {len(content)}")

    def complete_upload(self, fields):
        listed = structured(fields["files"])
        uploads = [self.uploads.get(each["id"]) for each in listed]
        if not uploads or not all(upload and upload.content for upload in uploads):
            raise SlackError("file_not_found")
        if not re.fullmatch(r"[CGDZ][A-Z0-9]{8,}", fields.get("channel_id", "")):
            raise SlackError("invalid_arguments", "channel_id must be the id of a channel")
        channel = self.find_channel(fields["channel_id"])
        raw, seen = "", Seen()
        if comment := fields.get("initial_comment"):
            raw, seen = read_message({"text": comment})
        elif fields.get("blocks"):
            raw, seen = read_message({"blocks": fields["blocks"]})
        self.deliver(channel, fields, raw, seen, {each.name: each.content for each in uploads})
        for each in listed:  # An upload can be completed only once.
            self.uploads.pop(each["id"], None)
        return success(files=listed)

    def deliver(self, channel, fields, raw, seen, files, author=BOT):
        thread = fields.get("thread_ts") or None
        if thread and not self.starts_thread(channel, thread):
            raise SlackError("thread_not_found")
        message = self.new_message(channel, author, thread)
        self.fill(message, fields, raw)
        if files:
            message["files"] = [{"name": name, "size": len(data)} for name, data in files.items()]
        self.record(self.place(channel), thread, raw, seen, files, fields, message["ts"])
        return message

    def server_error(self):
        return either(failure("internal_error", 500), plain(500, "rollup_error"))

    def ok_false(self):
        return either(failure("service_unavailable"), plain(200, "service_unavailable"))

    def bad_request(self):
        return either(failure("invalid_arguments"), plain(400, "invalid_payload"))

    def forbidden(self):
        return either(failure("not_in_channel"), plain(403, "action_prohibited"))

    def rate_limited(self, seconds):
        headers = {"Retry-After": seconds}
        return either(failure("ratelimited", 429, headers), plain(429, "rate_limited", headers))
