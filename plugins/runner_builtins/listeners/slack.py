"""A Slack channel's new messages, and the reactions and replies to our posts."""

import html
import time
from collections.abc import Callable, Collection, Iterator
from decimal import Decimal
from typing import Any

from runner.api import DeliveryError, Heard, Post

Call = Callable[..., dict[str, Any]]  # Takes a method and its arguments, but for the channel.
EMOJI_NAMES = {
    "✅": "white_check_mark",
    "❌": "x",
    "🔁": "repeat",
    "📄": "page_facing_up",
    "💤": "zzz",
    "🛑": "octagonal_sign",
}
_PAGE, _MAX_PAGES, _FIRST_LOOK_BACK = 50, 20, 600


def listen(
    call: Call, channel: str, cursor: Any, users: Collection[str], posts: list[Post]
) -> Iterator[Heard]:
    """The cursor has the `ts` of the last message read in the `channel`, and in each thread."""
    watched = {"channel", *(post.receipt["id"] for post in posts)}
    cursor = {key: ts for key, ts in (cursor or {}).items() if key in watched}
    cursor.setdefault("channel", f"{time.time() - _FIRST_LOOK_BACK:.6f}")
    for message in _since(call, "conversations.history", cursor["channel"]):
        cursor = cursor | {"channel": message["ts"]}
        yield _heard(message, cursor, users, channel, None)
    yield Heard(cursor)

    latest = call("conversations.history", limit=_PAGE)["messages"] if posts else []
    recent = {each["ts"]: each for each in latest}
    for post in posts:
        ts = post.receipt["id"]
        ours = recent.get(ts) or _one_message(call, ts)
        reacted = {each["name"]: each["users"] for each in ours.get("reactions", ())}
        # Their order is unknown, and the last action is the one that holds back.
        for action in reversed(post.actions):
            people = reacted.get(EMOJI_NAMES.get(action.emoji), ())
            if user := next((each for each in people if each in users), None):
                yield Heard(cursor, user, channel, None, action.label, ts, is_choice=True)
        if Decimal(ours.get("latest_reply", 0)) > Decimal(read := cursor.get(ts, ts)):
            for message in _replies(call, ts, read):
                cursor = cursor | {ts: message["ts"]}
                yield _heard(message, cursor, users, f"{channel}:{ts}", ts)


def _since(call: Call, method: str, oldest: str, **more: str) -> list[dict[str, Any]]:
    """Oldest first. Slack lists the newest first, so every page is needed before the first."""
    messages = []
    for _ in range(_MAX_PAGES):
        page = call(method, oldest=oldest, limit=_PAGE, **more)
        messages += [each for each in page["messages"] if Decimal(each["ts"]) > Decimal(oldest)]
        more["cursor"] = page.get("response_metadata", {}).get("next_cursor")
        if not more["cursor"]:
            break
    return sorted(messages, key=lambda each: Decimal(each["ts"]))


def _replies(call: Call, ts: str, oldest: str) -> list[dict[str, Any]]:
    try:
        return _since(call, "conversations.replies", oldest, ts=ts)
    except DeliveryError as error:
        if error.permanent:  # Not every bot may read threads.
            return []
        raise


def _one_message(call: Call, ts: str) -> dict[str, Any]:
    try:
        return dict(call("reactions.get", timestamp=ts, full="true")["message"])
    except DeliveryError as error:
        if "message_not_found" in str(error):
            return {}
        raise


def _heard(
    message: dict[str, Any], cursor: Any, users: Collection[str], address: str, post: str | None
) -> Heard:
    is_shared = any(each.get("is_share") for each in message.get("attachments", ()))
    # A reply that was also sent to the channel has a subtype, and is heard in its thread.
    is_plain = message.get("subtype") in (None, post and "thread_broadcast")
    if message.get("user") not in users or message.get("bot_id") or is_shared or not is_plain:
        return Heard(cursor)
    text = html.unescape(message.get("text", ""))
    return Heard(cursor, message["user"], address, float(message["ts"]), text, post)
