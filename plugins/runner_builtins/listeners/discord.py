"""A Discord channel's new messages, and the reactions to our posts."""

import time
from collections.abc import Callable, Collection, Iterator
from typing import Any
from urllib.parse import quote

from runner.api import Heard, Post

Get = Callable[..., Any]  # Takes a path under the channel's messages. None if that is gone.
_EPOCH, _TIME_BITS = 1_420_070_400, 22
_PAGE, _MAX_PAGES, _FIRST_LOOK_BACK = 50, 20, 600
_WRITTEN, _REPLY = 0, 19  # The types of message that a person writes.


def listen(
    get: Get, channel: str, cursor: Any, users: Collection[str], posts: list[Post]
) -> Iterator[Heard]:
    """The cursor is the id of the last message read. An id starts with its time."""
    cursor = cursor or int((time.time() - _FIRST_LOOK_BACK - _EPOCH) * 1000) << _TIME_BITS
    for _ in range(_MAX_PAGES):
        page = get("", after=cursor, limit=_PAGE)
        for message in sorted(page, key=lambda each: int(each["id"])):
            cursor = int(message["id"])
            if _is_own_words_of(users, message):
                at = (cursor >> _TIME_BITS) / 1000 + _EPOCH
                post = (message.get("message_reference") or {}).get("message_id")
                text = _without_mentions(message)
                yield Heard(cursor, message["author"]["id"], channel, at, text, post)
        yield Heard(cursor)
        if len(page) < _PAGE:
            break
    for post, label, user in _reactions(get, users, posts):
        yield Heard(cursor, user, channel, None, label, post, is_choice=True)


def _is_own_words_of(users: Collection[str], message: dict[str, Any]) -> bool:
    author, reference = message["author"], message.get("message_reference") or {}
    is_relayed = author.get("bot") or message.get("webhook_id") or reference.get("type")
    is_written = message.get("type", _WRITTEN) in (_WRITTEN, _REPLY)
    return author["id"] in users and is_written and not is_relayed


def _without_mentions(message: dict[str, Any]) -> str:
    """Without the Message Content intent, a bot can read only what mentions it."""
    text: str = message["content"]
    for user in (each for each in message.get("mentions", ()) if each.get("bot")):
        text = text.removeprefix(f"<@{user['id']}>")
    return text


def _reactions(
    get: Get, users: Collection[str], posts: list[Post]
) -> Iterator[tuple[str, str, str]]:
    """Each post's id, an action's label and a user. A message only counts its reactions."""
    recent = {each["id"]: each for each in get("", limit=_PAGE)} if posts else {}
    for post in (each for each in posts if each.actions):
        post_id = post.receipt["id"]
        reactions = (recent.get(post_id) or get(f"/{post_id}") or {}).get("reactions", ())
        chosen = {each["emoji"]["name"] for each in reactions if each["count"] > each["me"]}
        # Their order is unknown, and the last action is the one that holds back.
        for action in (each for each in reversed(post.actions) if each.emoji in chosen):
            people = get(f"/{post_id}/reactions/{quote(action.emoji)}", limit=100) or ()
            allowed = [each["id"] for each in people if each["id"] in users and not each.get("bot")]
            if allowed:
                yield post_id, action.label, allowed[0]
