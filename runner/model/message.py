"""A message on its way through the outbox."""

from typing import Any

import msgspec


class Action(msgspec.Struct, frozen=True):
    """What a reader can do with a message, by a button, a reaction or a reply."""

    label: str
    emoji: str
    command: str


class Content(msgspec.Struct, omit_defaults=True):
    """All that sending needs, so that a message outlives changes to its job."""

    text: str
    job: str
    slot: int
    timezone: str
    kind: str = "output"
    format: str = "text"
    mentions: tuple[str, ...] = ()
    actions: tuple[Action, ...] = ()
    topic: str = ""  # If it is set, features get the receipt of the message when it has been sent.
    amends: Any = None  # The receipt of an earlier message, to which this text is to be added.


class NewMessage(msgspec.Struct):
    """A message that is not queued yet. Each of its job's targets gets a copy."""

    content: Content
    files: dict[str, bytes] = {}


class PendingMessage(msgspec.Struct):
    id: int
    key: str
    run: int | None
    target: str
    attempts: int
    content: Content
    parts: list[Any] | None
    parts_sent: int
    failures: int  # Of the current part, as is `unconfirmed`.
    unconfirmed: float
