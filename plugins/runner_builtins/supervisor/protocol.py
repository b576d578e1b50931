"""The rules of talking to a peer bot. There is no I/O here, and no model."""

import re
from collections.abc import Callable
from typing import NamedTuple

import msgspec

STATUS, REVIEW, ESCALATION, ACK = (
    "[STATUS_REQUEST]",
    "[REVIEW_REQUEST]",
    "[ESCALATION_NOTICE]",
    "[ACK]",
)
MAX_MESSAGES = 3
_MARKER = re.compile("|".join(map(re.escape, (STATUS, REVIEW, ESCALATION, ACK))))
MAX_BODY = 900  # Even fully escaped, it stays one Discord message.


class Post(NamedTuple):
    id: int
    channel: str
    author: str
    text: str
    mentioned: list[str]  # As Discord resolved them.
    at: float


class Reply(NamedTuple):
    marker: str
    body: str


class Exchange(msgspec.Struct):
    """What is kept between polls."""

    cursor: int | None = None
    messages: int = 0  # In the exchange that is open; 0 if none is.
    waiting_since: float = 0
    opened_at: float | None = None
    asked_at: float | None = None


class Rules(NamedTuple):
    channel: str
    us: str
    peer: str
    patience: float
    rest: float  # The least time between two exchanges that the peer opens.
    ask_every: float | None


def message(marker: str, mention: str, body: str) -> str:
    """Exactly one marker and one mention, whatever the body quotes."""
    body = _MARKER.sub(lambda found: f"({found[0][1:-1].lower()})", body).replace("@", "(at)")
    # Beside a link, or a URL with an underscore, the marker would be sent escaped.
    body = re.sub(r"://\S*", lambda url: url[0].replace("_", "%5F"), body).replace("](", "] (")
    return f"{marker} {mention} {body[:MAX_BODY]}".strip()


def body_of(text: str) -> str:
    """Without markers and mentions, which say nothing about the work."""
    return re.sub(r"<@[!&]?\d+>", "", _MARKER.sub("", text)).strip()


def is_about_the_talk(text: str) -> bool:
    """A request for status or a verdict is no work, and may quote a trouble that is known."""
    return _MARKER.findall(text) in ([STATUS], [ACK], [ESCALATION])


def take_turn(
    state: Exchange,
    rules: Rules,
    posts: list[Post],
    now: float,
    answer: Callable[[str, Post], Reply],
) -> Reply | None:
    """Reads posts, oldest first, up to the first that needs a reply. Changes `state`."""
    for post in posts:
        if post.id <= (state.cursor or 0):
            continue
        state.cursor = post.id
        if (marker := _marker_of(post, rules)) and _needs_reply(state, rules, marker, now):
            return _sending(state, answer(marker, post), now)
    if state.messages and now - state.waiting_since > rules.patience:
        return _sending(state, Reply(ESCALATION, "the peer has not answered"), now)
    is_time = rules.ask_every and (
        state.asked_at is None or now - state.asked_at >= rules.ask_every
    )
    if is_time and not state.messages:
        state.asked_at = state.opened_at = now
        return _sending(state, Reply(STATUS, "Please report."), now)
    return None


def _marker_of(post: Post, rules: Rules) -> str | None:
    markers = _MARKER.findall(post.text)
    if (post.channel, post.author) != (rules.channel, rules.peer) or len(markers) != 1:
        return None
    # Both, since a reply mentions without naming, and code names without mentioning.
    mentions_us = rules.us in post.mentioned and re.search(rf"<@!?{rules.us}>", post.text)
    # An escalation's one mention is its operator's. All that it can do here is end the exchange.
    return markers[0] if mentions_us or markers[0] == ESCALATION else None


def _needs_reply(state: Exchange, rules: Rules, marker: str, now: float) -> bool:
    if not state.messages:
        is_rested = state.opened_at is None or now - state.opened_at >= rules.rest
        if marker in (ACK, ESCALATION) or not is_rested:
            return False
        state.opened_at = now
    state.messages += 1
    if marker in (ACK, ESCALATION) or state.messages >= MAX_MESSAGES:
        state.messages = 0
    return bool(state.messages)


def _sending(state: Exchange, reply: Reply, now: float) -> Reply:
    state.messages, state.waiting_since = state.messages + 1, now
    if reply.marker in (ACK, ESCALATION) or state.messages >= MAX_MESSAGES:
        state.messages = 0
    return reply
