"""A fake of the Telegram Bot API."""

import re
from urllib.parse import unquote

from fakes.service import (
    Refusal,
    Service,
    answering,
    decode,
    path_of,
    query_of,
)
from fakes.telegram_api import (
    BOT,
    failure,
    invalid,
    read_keyboard,
    read_message,
    read_text,
    success,
)
from fakes.telegram_reading import TelegramReading


class Telegram(TelegramReading, Service):
    token = f"{BOT['id']}:AAFakeTokenForTests_0123456789-abcde"
    chat = "-1001234567890"
    other_chat = "555000111"
    migrated_chat = "-412345678"
    thread = "42"

    def __init__(self):
        super().__init__()
        self.env = {"TELEGRAM_BOT_TOKEN": self.token, "TELEGRAM_API_URL": self.url}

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
                return self.read(request, self.get_updates, fields)
            case "editmessagetext":
                return self.change(request, self.edit_text, fields)
            case "answercallbackquery":
                return self.change(request, self.answer_press, fields)
        raise Refusal("no such method", failure(404, "Not Found"))

    def malformed(self, reason):
        return invalid(f"can't parse request: {reason}")

    def find_chat(self, fields):
        chat = str(fields.get("chat_id", ""))
        if chat == self.chat:
            return {"id": int(chat), "type": "supergroup", "title": "Alerts", "is_forum": True}
        if chat == self.other_chat:
            return {"id": int(chat), "type": "private", "first_name": "Ada"}
        if chat in self.people:
            return {"id": int(chat), "type": "private", "first_name": self.people[chat]}
        if chat == self.migrated_chat:
            reason = "group chat was upgraded to a supergroup chat"
            raise invalid(reason, migrate_to_chat_id=int(self.chat))
        raise invalid("chat not found" if chat else "chat_id is empty")

    def send_message(self, fields):
        return self.deliver(fields, *read_message(fields), {})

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
        keyboard, original = read_keyboard(fields), self.replied_to(fields)
        message = self.new_message(chat, BOT, thread, original)
        message_id = str(message["message_id"])
        self.record(str(chat["id"]), thread, raw, seen, files, fields, message_id)
        for name, content in files.items():
            ids = {"file_id": f"file-{message_id}", "file_unique_id": f"unique-{message_id}"}
            message["document"] = {**ids, "file_name": name, "file_size": len(content)}
        self.fill(message, fields, seen, keyboard)
        return success(message)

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
