"""Discord's channel history, edits and reactions."""

import re
import time
from datetime import UTC, datetime

from fakes.discord_api import BOT, GUILD, check_message, invalid, pings_in, read_body, refusal
from fakes.markup import DISCORD, render
from fakes.reading import Reading, written
from fakes.service import json_answer

EPOCH_MS = 1_420_070_400_000
REPLY, FORWARD = 0, 1
HAS_SNAPSHOT = 1 << 14


def time_of(snowflake):
    seconds = ((int(snowflake) >> 22) + EPOCH_MS) / 1000
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds")


def read_id(field, value):
    if not re.fullmatch(r"[0-9]+", value) or int(value) >= 2**63:
        raise invalid(field, f'Value "{value}" is not snowflake.')
    return int(value)


def read_limit(query, default):
    limit = int(query.get("limit", default))
    if not 1 <= limit <= 100:
        raise invalid("limit", "Must be between 1 and 100.")
    return limit


def check_emoji(emoji):
    """A rough test for a Unicode emoji. The server has no custom ones."""
    if not re.fullmatch(
        r"[#*0-9]\ufe0f?\u20e3|[\xa9\xae\u200d-\u3299\ufe0f\U0001f000-\U000e007f]+", emoji
    ):
        raise refusal(400, 10014, "Unknown Emoji")


class DiscordReading(Reading):
    user, colleague, stranger = "1300000000000000001", "1300000000000000002", "1300000000000000003"

    def __init__(self):
        super().__init__()
        self.has_content_intent = True
        self.direct_chats = {
            self.user: self.direct_chat,
            self.colleague: "1200000000000000005",
            self.stranger: "1200000000000000006",
        }
        self._posts = {}
        self._reactors = {}
        handler = self._server.RequestHandlerClass  # Each site has its own class.
        handler.do_PATCH = handler.serve

    # What a test does.

    def write(
        self, text, user=None, *, age=0, chat=None, reply_to=None, bot=False, forwarded=False
    ):
        """`chat` may be a user's id, for direct messages. A reply pings, as it does by default."""
        with self.lock:
            original = self._posts[reply_to.id] if reply_to else None
            chat = chat or (original["channel_id"] if original else self.chat)
            channel = self.find_channel(self.direct_chats.get(chat, chat))["id"]
            author, content = self.person(user or self.user, bot), "" if forwarded else text
            pings = pings_in(content, {"parse": ["users"]})
            pings += [original["author"]["id"]] if original else []
            message = self.new_message(channel, author, content, pings, original, age)
            if forwarded:
                source = self.snowflake(age + 60)
                snapshot = {"type": 0, "content": text, "timestamp": time_of(source)}
                snapshot |= {"mentions": [], "attachments": [], "embeds": []}
                message["message_reference"] = self.reference(FORWARD, self.other_chat, source)
                message |= {"message_snapshots": [{"message": snapshot}], "flags": HAS_SNAPSHOT}
        return written(message["id"], *self.place(channel), text)

    def react(self, received, emoji, user=None):
        check_emoji(emoji)
        with self.lock:
            self._reactors[received.id].setdefault(emoji, set()).add(user or self.user)

    def reactions(self, received):
        with self.lock:
            return list(self._reactors[received.id])

    # What the bot calls.

    def list_messages(self, channel, query):
        self.find_channel(channel)
        limit = read_limit(query, 50)
        if "around" in query:
            raise invalid("around", "The fake does not read around.")
        if "after" in query and "before" in query:
            raise invalid("after", "before and after are mutually exclusive.")
        ids = sorted(int(key) for key, post in self._posts.items() if post["channel_id"] == channel)
        if "after" in query:
            after = read_id("after", query["after"])
            page = [each for each in ids if each > after][:limit]
        else:
            before = read_id("before", query["before"]) if "before" in query else 2**63
            page = [each for each in ids if each < before][-limit:]
        return json_answer(200, [self.shown(self._posts[str(each)]) for each in reversed(page)])

    def get_message(self, channel, message_id):
        return json_answer(200, self.shown(self.find_message(channel, message_id)))

    def edit_message(self, channel, message_id, request):
        message = self.find_message(channel, message_id)
        if message["author"] != BOT:
            raise refusal(403, 50005, "Cannot edit a message authored by another user")
        fields, files = read_body(request)
        if files:
            raise invalid("files", "The fake does not read files in an edit.")
        content = check_message({"content": message["content"]} | fields, message["attachments"])
        allowed = fields.get("allowed_mentions")
        pings = pings_in(content, {"parse": ["users"]} if allowed is None else allowed)
        message |= {"content": content.strip(), "mentions": self.mentioned(pings)}
        message["edited_timestamp"] = time_of(self.snowflake())
        self.record_edit(message_id, render(content.strip(), DISCORD))
        return json_answer(200, self.shown(message))

    def add_reaction(self, channel, message_id, emoji):
        self.find_message(channel, message_id)
        check_emoji(emoji)
        self._reactors[message_id].setdefault(emoji, set()).add(BOT["id"])
        return 204, {}, b""

    def list_reactors(self, channel, message_id, emoji, query):
        self.find_message(channel, message_id)
        check_emoji(emoji)
        after, limit = read_id("after", query.get("after", "0")), read_limit(query, 25)
        users = sorted(self._reactors[message_id].get(emoji, ()), key=int)
        return json_answer(200, [self.person(user) for user in users if int(user) > after][:limit])

    # The messages.

    def snowflake(self, age=0):
        return str((int((time.time() - age) * 1000) - EPOCH_MS) << 22 | next(self.serials))

    def person(self, user, bot=False):
        if user == BOT["id"]:
            return BOT
        name = self.people.get(user, "Someone").lower()
        return {"id": user, "username": name} | ({"bot": True} if bot else {})

    def mentioned(self, pings):
        return [self.person(ping) for ping in dict.fromkeys(pings) if ping.isdigit()]

    def place(self, channel):
        """The chat and thread of a `Received`."""
        places = {direct: (user, None) for user, direct in self.direct_chats.items()}
        return (places | {self.thread: (self.chat, self.thread)}).get(channel, (channel, None))

    def reference(self, kind, channel, message_id):
        guild = {} if channel in self.direct_chats.values() else {"guild_id": GUILD}
        return {"type": kind, "channel_id": channel, "message_id": message_id, **guild}

    def find_message(self, channel, message_id):
        self.find_channel(channel)
        read_id("message_id", message_id)
        if self._posts.get(message_id, {}).get("channel_id") != channel:
            raise refusal(404, 10008, "Unknown Message")
        return self._posts[message_id]

    def replied_to(self, channel, fields):
        if not (reference := fields.get("message_reference")):
            return None
        original = self._posts.get(str(reference["message_id"]))
        if original and original["channel_id"] == channel:
            return original
        if reference.get("fail_if_not_exists", True):
            raise invalid("message_reference", "Unknown message")
        return None

    def new_message(self, channel, author, content, pings, original, age=0):
        message_id = self.snowflake(age)
        message = {
            "id": message_id,
            "type": 19 if original else 0,
            "channel_id": channel,
            "author": author,
            "content": content,
            "timestamp": time_of(message_id),
            "edited_timestamp": None,
            "mentions": self.mentioned(pings),
            "attachments": [],
            "embeds": [],
            "flags": 0,
        }
        if original:
            message["message_reference"] = self.reference(REPLY, channel, original["id"])
        self._posts[message_id], self._reactors[message_id] = message, {}
        return message

    def may_see_content(self, message):
        return (
            self.has_content_intent
            or BOT in (message["author"], *message["mentions"])
            or message["channel_id"] in self.direct_chats.values()
        )

    def shown(self, message, nested=False):
        shown = dict(message)
        if not self.may_see_content(message):
            shown |= {"content": "", "attachments": []}
            if snapshots := message.get("message_snapshots"):
                shown["message_snapshots"] = [
                    {"message": each["message"] | {"content": ""}} for each in snapshots
                ]
        if nested:
            return shown
        if reactors := self._reactors[message["id"]]:
            shown["reactions"] = [
                {
                    "emoji": {"id": None, "name": emoji},
                    "count": len(users),
                    "me": BOT["id"] in users,
                }
                for emoji, users in reactors.items()
            ]
        reference = message.get("message_reference")
        if reference and reference["type"] == REPLY:
            shown["referenced_message"] = self.shown(self._posts[reference["message_id"]], True)
        return shown
