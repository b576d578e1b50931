"""A fake of the Telegram Bot API."""

import re
from urllib.parse import unquote

from fakes import telegram_entities
from fakes.service import (
    Refusal,
    Service,
    answering,
    decode,
    json_answer,
    path_of,
    query_of,
    structured,
)

BOT = {"id": 7123456789, "is_bot": True, "first_name": "Tick", "username": "tick_test_bot"}


def success(result):
    return json_answer(200, {"ok": True, "result": result})


def failure(status, description, headers=None, **parameters):
    body = {"ok": False, "error_code": status, "description": description}
    return json_answer(status, body | ({"parameters": parameters} if parameters else {}), headers)


def invalid(reason, **parameters):
    return Refusal(reason, failure(400, f"Bad Request: {reason}", **parameters))


def read_text(raw, parse_mode, listed_entities):
    if len(raw.encode()) > 32768:
        raise invalid("text is too long")
    try:
        if not parse_mode:
            text = raw
            entities = telegram_entities.from_json(raw, structured(listed_entities or []))
        elif parse_mode.lower() == "html":
            text, entities = telegram_entities.from_html(raw)
        else:
            raise invalid(f"unsupported parse_mode: the fake does not read {parse_mode}")
        telegram_entities.check(entities)
    except telegram_entities.BadEntities as error:
        raise invalid(str(error)) from None
    return telegram_entities.show(text, entities)


class Telegram(Service):
    token = f"{BOT['id']}:AAFakeTokenForTests_0123456789-abcde"
    chat = "-1001234567890"
    other_chat = "555000111"
    migrated_chat = "-412345678"
    thread = "42"

    def __init__(self):
        super().__init__()
        self.env = {"TELEGRAM_BOT_TOKEN": self.token, "TELEGRAM_API_URL": self.url}
        self.updates = []

    def route(self, request):
        call = re.fullmatch(r"/bot(\d+:[^/]+)/(\w+)", unquote(path_of(request)))
        if not call:
            raise Refusal("no such path", failure(404, "Not Found"))
        if call[1] != self.token:
            raise Refusal("wrong token", failure(401, "Unauthorized"))
        fields, uploads = decode(request)
        fields = query_of(request) | fields
        match call[2].lower():
            case "sendmessage":
                return self.post(request, self.send_message, fields)
            case "senddocument":
                return self.post(request, self.send_document, fields, uploads)
            case "getme":
                return success(BOT)
            case "getchat":
                return success(self.find_chat(fields))
            case "getchatmember":
                self.find_chat(fields)
                if str(fields.get("user_id")) != str(BOT["id"]):
                    raise invalid("member not found")
                return success({"user": BOT, "status": "member"})
            case "getupdates":
                return success(self.pending_updates(int(fields.get("offset", 0))))
        raise Refusal("no such method", failure(404, "Not Found"))

    def malformed(self, reason):
        return invalid(f"can't parse request: {reason}")

    def pending_updates(self, offset):
        with self.lock:
            if offset > 0:  # Earlier updates are gone for good.
                self.updates[:] = [each for each in self.updates if each["update_id"] >= offset]
            return self.updates[min(offset, 0) :]

    def find_chat(self, fields):
        chat = str(fields.get("chat_id", ""))
        if chat == self.chat:
            return {"id": int(chat), "type": "supergroup", "title": "Alerts", "is_forum": True}
        if chat == self.other_chat:
            return {"id": int(chat), "type": "private", "first_name": "Ada"}
        if chat == self.migrated_chat:
            reason = "group chat was upgraded to a supergroup chat"
            raise invalid(reason, migrate_to_chat_id=int(self.chat))
        raise invalid("chat not found" if chat else "chat_id is empty")

    def send_message(self, fields):
        raw = fields.get("text", "")
        if not raw:
            raise invalid("message text is empty")
        seen = read_text(raw, fields.get("parse_mode"), fields.get("entities"))
        if not seen.text.replace("\N{ZERO WIDTH SPACE}", "").strip():
            raise invalid("text must be non-empty")
        if len(seen.text) > 4096:
            raise invalid("message is too long")
        return self.deliver(fields, raw, seen, {})

    def send_document(self, fields, uploads):
        source = fields.get("document", "document").removeprefix("attach://")
        if source not in uploads:
            raise invalid("there is no document in the request")
        name, content = uploads[source]
        if not content:
            raise invalid("file must be non-empty")
        if len(content) > 50_000_000:
            raise Refusal("file is too large", failure(413, "Request Entity Too Large"))
        raw = fields.get("caption", "")
        seen = read_text(raw, fields.get("parse_mode"), fields.get("caption_entities"))
        if len(seen.text) > 1024:
            raise invalid("message caption is too long")
        return self.deliver(fields, raw, seen, {name: content})

    def deliver(self, fields, raw, seen, files):
        chat = self.find_chat(fields)
        thread = str(fields.get("message_thread_id") or "") or None
        if thread and (str(chat["id"]), thread) != (self.chat, self.thread):
            raise invalid("message thread not found")
        serial = self.record(str(chat["id"]), thread, raw, seen, files, fields)
        shown = {"caption" if files else "text": seen.text}
        return success({"message_id": serial, "from": BOT, "chat": chat, **shown})

    def server_error(self):
        return answering(failure(500, "Internal Server Error"))

    def ok_false(self):
        _, headers, body = failure(500, "Internal Server Error: restart")
        return answering((200, headers, body))

    def bad_request(self):
        return answering(invalid("not enough rights to send text messages to the chat").answer)

    def forbidden(self):
        return answering(failure(403, "Forbidden: bot was blocked by the user"))

    def rate_limited(self, seconds):
        description = f"Too Many Requests: retry after {seconds}"
        return answering(failure(429, description, {"Retry-After": seconds}, retry_after=seconds))
