"""A bot's updates: messages, and presses of its buttons."""

import re
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any

from runner.api import DeliveryError, Heard

Call = Callable[[str, dict[str, Any]], Any]
_PAGE, _MAX_PAGES, _REMEMBERED = 25, 20, 200
_NOT_OWN_WORDS = ("forward_origin", "forward_date", "via_bot", "sender_chat")


def listen(call: Call, cursor: Any, users: Collection[str], wait: float) -> Iterator[Heard]:
    """The cursor has the `offset` that is yet to be confirmed, and the updates lately `seen`.

    After a quiet week Telegram starts its ids anew, so a low id does not show that it is old.
    """
    cursor = cursor or {"offset": None, "seen": []}
    for _ in range(_MAX_PAGES):
        asked = {"limit": _PAGE, "timeout": max(1, int(wait)) if wait else 0}
        asked |= {"offset": cursor["offset"]} if cursor["offset"] else {}
        updates = call("getUpdates", {**asked, "allowed_updates": ["message", "callback_query"]})
        cursor, wait = cursor | {"offset": None}, 0
        for update in updates:
            number = update["update_id"]
            is_new, seen = number not in cursor["seen"], [*cursor["seen"], number][-_REMEMBERED:]
            cursor = {"offset": max(cursor["offset"] or 0, number + 1), "seen": seen}
            if is_new:
                yield from _heard_in(call, update, cursor, users)
        yield Heard(cursor)  # It is stored before the next request confirms, and so deletes, them.
        if len(updates) < _PAGE:
            return


def _heard_in(
    call: Call, update: dict[str, Any], cursor: Any, users: Collection[str]
) -> Iterator[Heard]:
    press, message = update.get("callback_query"), update.get("message")
    sender = (press or message or {}).get("from") or {}
    if (user := str(sender.get("id"))) not in users or sender.get("is_bot"):
        return
    if press and (post := press.get("message")):
        label = str(press.get("data", ""))
        # A press has no date, but Telegram drops it after 150 seconds.
        yield Heard(cursor, user, _address(post), time.time(), label, _id(post), is_choice=True)
        with suppress(DeliveryError):  # This only stops the button's spinner.
            call("answerCallbackQuery", {"callback_query_id": press["id"]})
    elif message and not any(map(message.get, _NOT_OWN_WORDS)):
        text, earlier = message.get("text", ""), message.get("reply_to_message")
        if named := re.match(r"(/\w+)@(\w+)", text):  # In a group, it may be for another bot.
            if named[2].lower() != call("getMe", {})["username"].lower():
                return
            text = named[1] + text[named.end() :]
        post = _id(earlier) if earlier else None
        yield Heard(cursor, user, _address(message), message["date"], text, post)


def _id(message: dict[str, Any]) -> str:
    return f"{message['chat']['id']}/{message['message_id']}"


def _address(message: dict[str, Any]) -> str:
    topic = f":{message['message_thread_id']}" if message.get("is_topic_message") else ""
    return f"{message['chat']['id']}{topic}"
