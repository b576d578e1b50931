"""The `posts` table, and how far each inbox has been read."""

from typing import Any

import msgspec

from runner.base.times import MINUTE
from runner.ledger.connection import Reader, Writer
from runner.model.message import Action
from runner.registry.targets import split_target

_INBOXES, TARGETS = "inboxes", "chats to listen to"
_LAST_CURSORS = "cursors of inboxes that are not read"
STARTERS = "runs from chats"  # For each run that was started from a chat, that chat.
DEAF_BEFORE = "deaf before"  # What was said earlier is not for this ledger.
# An answer is likely for this long after a question, an alert or a command.
ATTENTIVE_UNTIL, ATTENTION = "attentive until", 10 * MINUTE


class Offer(msgspec.Struct):
    """A post, and what has been done with it."""

    inbox: str
    id: str
    receipt: dict[str, Any]
    actions: tuple[Action, ...]
    chosen: dict[str, list[str]] = {}  # For each label, the users who have chosen it.


class Inbox(msgspec.Struct):
    """Times are by the real clock, as the services' are."""

    cursor: Any = None
    read_at: float | None = None
    failures: int = 0
    error: str | None = None  # Set once it is worth telling.
    not_before: float = 0
    setup: str = ""  # The state of the registry and `.env` when that wait began.


def inbox_name(target: str, inbox: str) -> str:
    return f"{split_target(target)[0]}:{inbox}"


def inboxes(db: Reader) -> dict[str, Inbox]:
    return msgspec.convert(db.memory(_INBOXES), dict[str, Inbox])


def inbox(db: Reader, name: str) -> Inbox:
    return inboxes(db).get(name) or Inbox(db.memory(_LAST_CURSORS).get(name))


def save_inbox(tx: Writer, name: str, inbox: Inbox | None) -> None:
    """With None it is read no more. Its cursor stays, or its last commands would be heard again."""
    if not inbox and (last := inboxes(tx).get(name)):
        tx.remember(_LAST_CURSORS, tx.memory(_LAST_CURSORS) | {name: last.cursor})
    stored = tx.memory(_INBOXES) | {name: msgspec.to_builtins(inbox)}
    tx.remember(_INBOXES, {name: each for name, each in stored.items() if each})


def add_offer(tx: Writer, offer: Offer, target: str, topic: str, now: float) -> None:
    query = "INSERT OR IGNORE INTO posts VALUES (?, ?, ?, ?, ?, true, ?)"
    tx.execute(query, offer.inbox, offer.id, target, topic, now, msgspec.json.encode(offer))


def save_offer(tx: Writer, offer: Offer) -> None:
    query = "UPDATE posts SET state = ? WHERE inbox = ? AND id = ?"
    tx.execute(query, msgspec.json.encode(offer), offer.inbox, offer.id)


def offer(db: Reader, inbox: str, post_id: str) -> Offer | None:
    state = db.value("SELECT state FROM posts WHERE inbox = ? AND id = ?", inbox, post_id)
    return msgspec.json.decode(state, type=Offer) if state else None


def open_offers(db: Reader, inbox: str, alerts_since: float, limit: int) -> list[Offer]:
    """Questions come before alerts, and newer ones before older."""
    query = """SELECT state FROM posts WHERE inbox = ? AND is_open AND (topic != 'alert' OR at > ?)
               ORDER BY topic = 'alert', at DESC LIMIT ?"""
    rows = db.query(query, inbox, alerts_since, limit)
    return [msgspec.json.decode(state, type=Offer) for (state,) in rows]


def targets_with_posts(db: Reader) -> list[str]:
    return [target for (target,) in db.query("SELECT DISTINCT target FROM posts")]


def close_topic(tx: Writer, topic: str) -> None:
    tx.execute("UPDATE posts SET is_open = false WHERE topic = ?", topic)


def delete_posts(tx: Writer, before: float) -> None:
    tx.execute("DELETE FROM posts WHERE at < ?", before)
