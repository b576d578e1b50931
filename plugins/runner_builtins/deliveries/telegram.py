"""`telegram:CHAT[:TOPIC]`. Styles travel as entities, so the text needs no escaping."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from runner.api import (
    Action,
    Attachment,
    DeliveryError,
    Finding,
    Heard,
    Post,
    Reply,
    Target,
    delivery,
    hookimpl,
)
from runner_builtins.chat.styled import Mark, Styled, utf16_length
from runner_builtins.chat.transport import Chat, address_of, endpoint

_ADDRESS = re.compile(r"(-?\d{1,20}|@\w{4,})(?:\s*:\s*(\d{1,12}))?", re.ASCII)
# A URL or an email address is matched only to be passed over.
_USERNAME = re.compile(
    r"\bhttps?://[\w-]+\.[a-z.]{2,}/[\w/.-]*@|\w@[\w-]+\.\w|(@\w[\w@]*)", re.ASCII
)
_ENTITY_TYPES = {"strike": "strikethrough", "quote": "blockquote", "link": "text_link"}
_GENERAL_TOPIC = "1"  # Telegram refuses this id; the topic is reached by naming none.
_ONE_READER = (
    "A Telegram bot has one reader. If Hermes, OpenClaw or another home uses this bot too, each "
    "takes the other's messages, so give chat control a bot of its own"
)


@delivery("telegram")
class Telegram(Chat):
    """Posts to a Telegram chat or topic."""

    longest = 4096
    user_id, can_wait = r"[1-9][0-9]*", True

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._api = _Api(target)
        self.chat, topic = _parse(address_of(target, "TELEGRAM"))
        self._topic = (
            {"message_thread_id": int(topic)} if topic not in (None, _GENERAL_TOPIC) else {}
        )
        self.gap = 3 if self.chat.startswith("-") else 1  # A group takes 20 messages a minute.
        self.inbox = self._api.bot_id  # A bot has one queue of updates for all of its chats.

    @staticmethod
    def address_of_user(user: str) -> str | None:
        return user

    @staticmethod
    def check(address: str) -> object:
        return address and _parse(address)

    def render(self, piece: Styled, mentions: tuple[str, ...]) -> dict[str, Any]:
        marks = [*piece.marks, *_disarmed_usernames(piece, mentions)]
        solid = [mark for mark in marks if mark.kind == "code"]
        entities = [
            _entity(piece.text, each)
            for mark in marks
            for each in (
                _around(mark, solid) if mark.kind in ("bold", "italic", "strike") else [mark]
            )
        ]
        entities.sort(key=lambda entity: (entity["offset"], -entity["length"]))
        return {"text": piece.text, "entities": entities}

    def fits(self, payload: dict[str, Any]) -> bool:
        entities = payload["entities"]
        weight = sum(len(entity.get("url", "")) + 20 for entity in entities)
        return (
            utf16_length(payload["text"]) <= self.longest and len(entities) <= 100 and weight < 8000
        )

    def post(self, payload: dict[str, Any], key: str) -> dict[str, Any] | None:
        payload = payload | {"link_preview_options": {"is_disabled": True}}
        reply = self._call("sendMessage", payload)
        if reply.status == 400 and "entit" in reply.text.lower():
            # All as one block of code, in which a username still pings nobody.
            plain = _spelt_out(payload)
            whole = _entity(plain, Mark(0, len(plain), "pre"))
            payload = payload | {"text": plain, "entities": [whole]}
            reply = self._call("sendMessage", payload)
        sent = _result(reply)
        if not (isinstance(sent, dict) and "message_id" in sent and "chat" in sent):
            return None
        shown = {name: payload[name] for name in ("text", "entities")}
        return {"id": f"{sent['chat']['id']}/{sent['message_id']}", **shown}

    def legend(self, actions: tuple[Action, ...]) -> str:
        return ""

    def offer(
        self, payload: dict[str, Any], key: str, actions: tuple[Action, ...]
    ) -> dict[str, Any] | None:
        """A button carries only its label. What that does is looked up in our own record."""
        buttons = [{"text": each.label, "callback_data": each.label} for each in actions]
        keyboard = {"reply_markup": {"inline_keyboard": [buttons]}} if actions else {}
        return self.post(payload | keyboard, key)

    def amend(self, receipt: dict[str, Any], line: str) -> None:
        chat, _, message = receipt["id"].partition("/")
        alone = self.render(Styled(line, ()), ())
        start = utf16_length(receipt["text"]) + 2
        moved = [each | {"offset": each["offset"] + start} for each in alone["entities"]]
        both = {"text": f"{receipt['text']}\n\n{line}", "entities": receipt["entities"] + moved}
        place = {"chat_id": chat, "message_id": int(message)}
        place["link_preview_options"] = {"is_disabled": True}
        reply = self._api.call("editMessageText", place | (both if self.fits(both) else alone))
        if reply.status != 400:  # Then it has been deleted, or amended already.
            _result(reply)

    def listen(
        self, cursor: Any, users: Collection[str], posts: list[Post], wait: float
    ) -> Iterator[Heard]:
        from runner_builtins.listeners.telegram import listen

        return listen(lambda *call: _result(self._api.call(*call)), cursor, users, wait)

    def upload(self, file: Attachment, key: str) -> None:
        _result(self._call("sendDocument", {}, {"document": (file.name, file.data)}))

    def probe(self) -> str:
        bot = _result(self._api.call("getMe", {}))
        chat = _result(self._call("getChat", {}))
        return f"@{bot.get('username')} can see {_title(chat)}"

    def _call(self, method: str, fields: dict[str, Any], files: Any = None) -> Reply:
        """A group that becomes a supergroup gets a new id, which Telegram names in its refusal."""
        moved = f"{self.chat} moved to"
        for _ in range(2):
            place = {"chat_id": self.target.memory.get(moved, self.chat), **self._topic}
            reply = self._api.call(method, fields | place, files)
            if not (new_id := reply.json.get("parameters", {}).get("migrate_to_chat_id")):
                break
            self.target.memory[moved] = str(new_id)
        return reply


class _Api:
    def __init__(self, target: Target) -> None:
        self._target = target
        base = endpoint(target, "TELEGRAM", "https://api.telegram.org")
        token = target.secret("TELEGRAM_BOT_TOKEN")
        self._url, self.bot_id = f"{base}/bot{token}", re.sub(r"\D.*", "", token)[:12] or "bot"

    def call(self, method: str, fields: dict[str, Any], files: Any = None) -> Reply:
        body = {"data": fields, "files": files} if files else {"json": fields}
        return self._target.http.request("POST", f"{self._url}/{method}", **body)


def _result(reply: Reply) -> Any:
    answer = reply.json
    if reply.ok and answer.get("ok"):
        return answer.get("result")
    said = answer.get("description")
    if reply.status in (401, 404):
        said = f"{said or 'refused'}; check TELEGRAM_BOT_TOKEN"
    if reply.status == 409:
        said = f"{said or 'conflict'}. {_ONE_READER}"
    raise reply.error(said, retry_after=answer.get("parameters", {}).get("retry_after"))


def _parse(address: str) -> tuple[str, str | None]:
    if found := _ADDRESS.fullmatch(address):
        return found[1], found[2]
    raise ValueError(
        "a Telegram target needs a chat id, as in telegram:-1001234567890 or telegram:CHAT:TOPIC; "
        "write to your bot, and `runner doctor` will list the ids that it can see"
    )


def _disarmed_usernames(piece: Styled, mentions: tuple[str, ...]) -> Iterator[Mark]:
    """Telegram pings any @username that it finds, except in code."""
    allowed = {name.lstrip("@").lower() for name in mentions}
    text = piece.text
    for start, end, kind, _ in piece.marks:
        if kind in ("code", "pre", "link"):
            text = text[:start] + " " * (end - start) + text[end:]
    for found in _USERNAME.finditer(text):
        if found[1] and found[1][1:].lower() not in allowed:
            yield Mark(*found.span(), "code")


def _around(mark: Mark, holes: list[Mark]) -> Iterator[Mark]:
    """What is left of a mark outside the holes. Code cannot overlap another style."""
    start = mark.start
    for hole in sorted(hole for hole in holes if hole.start < mark.end and hole.end > mark.start):
        if start < hole.start:
            yield mark._replace(start=start, end=hole.start)
        start = max(start, hole.end)
    if start < mark.end:
        yield mark._replace(start=start)


def _entity(text: str, mark: Mark) -> dict[str, Any]:
    offset, length = utf16_length(text[: mark.start]), utf16_length(text[mark.start : mark.end])
    entity = {"type": _ENTITY_TYPES.get(mark.kind, mark.kind), "offset": offset, "length": length}
    return entity | (
        {"url" if mark.kind == "link" else "language": mark.value} if mark.value else {}
    )


def _spelt_out(payload: dict[str, Any]) -> str:
    """The text, and then the URLs of its links if there is room."""
    urls = [entity["url"] for entity in payload["entities"] if "url" in entity]
    text = "\n".join([payload["text"], *urls])
    return text if utf16_length(text) <= Telegram.longest else str(payload["text"])


def _title(chat: dict[str, Any]) -> str:
    return f'the {chat.get("type")} chat "{chat.get("title") or chat.get("first_name") or ""}"'


@hookimpl
def runner_diagnose(target: Target) -> Iterator[Finding]:
    """Lists the chats that have lately written to the bot, since Telegram's apps hide their ids."""
    if not target.variable("TELEGRAM_BOT_TOKEN"):
        return
    if "telegram" in target.settings.fields.get("chat_control.chat_control", ()):
        yield Finding("telegram", "note", f"chat control reads this bot. {_ONE_READER}")
        return  # Asking for updates would cut off our own worker's request.
    try:
        # Without an offset, so that no update is taken from another program that uses this bot.
        updates = _result(_Api(target).call("getUpdates", {}))
    except DeliveryError as error:
        # A conflict only means that another program is polling this bot.
        yield Finding("telegram", "note" if " 409" in str(error) else "error", str(error))
        return
    seen = {}
    for event in (each for update in updates for each in update.values() if isinstance(each, dict)):
        if chat := event.get("chat"):
            topic = f":{event['message_thread_id']}" if event.get("is_topic_message") else ""
            writer = f", where user {event['from']['id']} wrote" if "from" in event else ""
            seen[f"telegram:{chat['id']}{topic}"] = _title(chat) + writer
    for address, title in seen.items():
        yield Finding("telegram", "note", f"{address} is {title}")
    if not seen:
        yield Finding("telegram", "note", "to learn a chat's id, send /start to the bot there")
