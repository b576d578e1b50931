"""Slack's history, threads, edits and reactions."""

import base64
import html
import re
import time
from decimal import Decimal

from fakes.markup import BARE_URL
from fakes.reading import Reading, written
from fakes.service import is_true, structured
from fakes.slack_api import BOT, success
from fakes.slack_text import SlackError, read_message

ALIASES = {"thumbsup": "+1", "thumbsdown": "-1"}


def as_stored(typed):
    """Slack escapes typed text and wraps its links. A mention such as <@U1> is kept."""

    def store(match):
        escaped = html.escape(match[0], quote=False)
        return match["mention"] or (f"<{escaped}>" if match["link"] else escaped)

    return re.sub(f"(?P<mention><[@#!][^<>]+>)|(?P<link>{BARE_URL})|[&<>]", store, typed)


def read_name(name):
    if not re.fullmatch(r"[a-z0-9_+'-]+(::skin-tone-[2-6])?", name):
        raise SlackError("invalid_name")
    return ALIASES.get(name, name)


def read_bound(fields, name):
    value = str(fields.get(name) or 0)
    if not re.fullmatch(r"[0-9]+(\.[0-9]{1,6})?", value):
        raise SlackError(f"invalid_ts_{name}")
    return Decimal(value)


def in_range(messages, fields):
    """Oldest first."""
    oldest, latest = read_bound(fields, "oldest"), read_bound(fields, "latest") or Decimal("inf")
    ends = (oldest, latest) if is_true(fields.get("inclusive")) else ()
    timed = {Decimal(message["ts"]): message for message in messages}
    return [timed[ts] for ts in sorted(timed) if oldest < ts < latest or ts in ends]


def cursor_at(message):
    return base64.b64encode(f"next_ts:{message['ts'].replace('.', '')}".encode()).decode()


def paged(messages, fields, default_limit):
    """One page, and the fields that lead to the next."""
    limit, start = min(int(fields.get("limit") or 0) or default_limit, 1000), 0
    if limit < 0:
        raise SlackError("invalid_arguments", "limit must not be negative")
    if cursor := fields.get("cursor"):
        cursors = [cursor_at(message) for message in messages]
        if cursor not in cursors:
            raise SlackError("invalid_cursor")
        start = cursors.index(cursor)
    page, rest = messages[start : start + limit], messages[start + limit :]
    more = {"response_metadata": {"next_cursor": cursor_at(rest[0])}} if rest else {}
    return page, {"has_more": bool(rest), **more}


class SlackReading(Reading):
    user, colleague, stranger = "U0ADA000001", "U0BEN000002", "U0CLEO00003"

    def __init__(self):
        super().__init__()
        self.reads_threads = True
        self.missing_scopes = set()
        self.direct_chats = {user: f"D{user[1:]}" for user in self.people}
        self.readers = {
            "conversations.history": self.list_history,
            "conversations.replies": self.list_replies,
            "reactions.get": self.get_reactions,
        }
        parent = {"type": "message", "user": self.colleague, "text": "Nightly", "ts": self.thread}
        self._posts = {self.thread: parent}
        self._channels = {self.thread: self.chat}
        self._reactors = {self.thread: {}}

    # What a test does.

    def write(
        self, text, user=None, *, age=0, chat=None, reply_to=None, bot=False, forwarded=False
    ):
        """`chat` may be a user's id, for direct messages."""
        chat = chat or (reply_to.chat if reply_to else self.chat)
        channel = self.find_channel(self.direct_chats.get(chat, chat))
        thread = (reply_to.thread or reply_to.id) if reply_to else None
        author = {"user": user or self.user} | ({"bot_id": "B0OTHERBOT"} if bot else {})
        with self.lock:
            assert not thread or self.starts_thread(channel, thread), "no such thread in this chat"
            message = self.new_message(channel, author, thread, age)
            message["text"] = "" if forwarded else as_stored(text)
            if forwarded:
                source = {"author_id": self.stranger, "channel_id": self.other_chat}
                flags = {"is_share": True, "is_msg_unfurl": True}
                message["attachments"] = [{"id": 1, "text": as_stored(text), **source, **flags}]
        return written(message["ts"], self.place(channel), thread, text)

    def react(self, received, name, user=None):
        with self.lock:
            users = self._reactors[received.id].setdefault(read_name(name), [])
            if (user or self.user) not in users:
                users.append(user or self.user)

    def reactions(self, received):
        with self.lock:
            return list(self._reactors[received.id])

    # What the bot calls.

    def check_scope(self, method):
        if method in self.missing_scopes:
            raise SlackError("missing_scope")

    def read_in_scope(self, method, fields):
        self.check_scope(method)
        return self.readers[method](fields)

    def list_history(self, fields):
        channel = self.find_channel(fields["channel"])
        tops = [post for ts, post in self._posts.items() if self.starts_thread(channel, ts)]
        found = in_range(tops, fields)
        # With `oldest` alone, paging starts at the old end. Each page is still newest first.
        forwards = read_bound(fields, "oldest") and not read_bound(fields, "latest")
        page, more = paged(found if forwards else found[::-1], fields, 100)
        page = page[::-1] if forwards else page
        return success(messages=[self.shown(message) for message in page], **more)

    def list_replies(self, fields):
        if not self.reads_threads:
            raise SlackError("not_allowed_token_type")
        first = self.find_message(fields["channel"], fields["ts"], "thread_not_found")
        page, more = paged(in_range(self.replies_to(first), fields), fields, 1000)
        # The parent leads every page, whatever the range.
        return success(messages=[self.shown(message) for message in (first, *page)], **more)

    def get_reactions(self, fields):
        message = self.find_item(fields)
        return success(type="message", channel=fields["channel"], message=self.shown(message))

    def add_reaction(self, fields):
        ts, name = self.find_item(fields)["ts"], read_name(fields["name"])
        users = self._reactors[ts].setdefault(name, [])
        if BOT["user"] in users:
            raise SlackError("already_reacted")
        users.append(BOT["user"])
        return success()

    def update_message(self, fields):
        message = self.find_message(fields["channel"], fields["ts"])
        if message.get("bot_id") != BOT["bot_id"]:
            raise SlackError("cant_update_message")
        raw, seen = read_message(fields)
        self.fill(message, fields, raw)
        message["edited"] = {"user": BOT["user"], "ts": f"{int(time.time())}.000000"}
        self.record_edit(message["ts"], seen)
        place = {"channel": fields["channel"], "ts": message["ts"]}
        return success(**place, text=message["text"], message=self.shown(message))

    # The messages.

    def place(self, channel):
        """The chat of a `Received`."""
        return {direct: user for user, direct in self.direct_chats.items()}.get(channel, channel)

    def starts_thread(self, channel, ts):
        return self._channels.get(ts) == channel and "thread_ts" not in self._posts[ts]

    def replies_to(self, message):
        replies = [post for post in self._posts.values() if post.get("thread_ts") == message["ts"]]
        return in_range(replies, {})

    def find_message(self, channel, ts, error="message_not_found"):
        if self.find_channel(channel) != self._channels.get(ts):
            raise SlackError(error)
        return self._posts[ts]

    def find_item(self, fields):
        if not fields.get("channel") or not fields.get("timestamp"):
            raise SlackError("no_item_specified")
        return self.find_message(fields["channel"], fields["timestamp"])

    def new_message(self, channel, author, thread, age=0):
        moment = Decimal(f"{time.time() - age:.6f}")
        while str(moment) in self._posts:
            moment += Decimal("0.000001")
        ts = str(moment)
        message = {"type": "message", **author, "ts": ts}
        if thread:
            message |= {"thread_ts": thread, "parent_user_id": self._posts[thread].get("user")}
        self._posts[ts], self._channels[ts], self._reactors[ts] = message, channel, {}
        return message

    def fill(self, message, fields, raw):
        message["text"] = fields.get("text") or raw
        message.pop("blocks", None)
        if blocks := structured(fields.get("blocks") or []):
            message["blocks"] = blocks

    def shown(self, message):
        shown = dict(message)
        if replies := self.replies_to(message):
            shown |= {"thread_ts": message["ts"], "reply_count": len(replies)}
            shown["latest_reply"] = replies[-1]["ts"]
        if reactors := self._reactors[message["ts"]]:
            shown["reactions"] = [
                {"name": name, "users": users, "count": len(users)}
                for name, users in reactors.items()
            ]
        return shown
