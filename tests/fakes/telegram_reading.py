"""Telegram's updates, edits and buttons."""

import copy
import itertools
import math
import re
import threading
import time

from fakes.reading import Reading, written
from fakes.service import Refusal, is_true, structured
from fakes.telegram_api import BOT, failure, invalid, read_keyboard, read_message, success

LIFETIMES = {"message": 24 * 3600, "callback_query": 150}
LONGEST_POLL = 50
WEBHOOK_SET = (
    "can't use getUpdates method while webhook is active; "
    "use deleteWebhook to delete the webhook first"
)
CUT_OFF = "terminated by other getUpdates request; make sure that only one bot instance is running"
NOT_MODIFIED = (
    "message is not modified: specified new message content and reply markup are exactly the same "
    "as a current content and reply markup of the message"
)


def conflict(reason):
    return Refusal(reason, failure(409, f"Conflict: {reason}"))


class TelegramReading(Reading):
    """The bot sees every message in a group, as it does with privacy mode off."""

    user, colleague, stranger = "555000201", "555000202", "6555000203"
    answer_within = 15  # Seconds after a press. Telegram does not document the figure.

    def __init__(self):
        super().__init__()
        self.updates = []
        self.answered = []
        self.webhook = None
        self.allowed_updates = []
        self.waiting_poll = None
        self._woken = threading.Condition(self.lock)
        self._stopped_polls = set()
        self._update_ids = itertools.count(700_000_001)
        self._expiries = {}
        self._last_update = None
        self._replays = []
        self._posts = {}
        self._contents = {}
        self._presses = {}

    def __exit__(self, *error):
        self.closing.set()
        self.stop_long_polls()
        super().__exit__(*error)

    # What a test does.

    def write(
        self, text, user=None, *, age=0, chat=None, reply_to=None, bot=False, forwarded=False
    ):
        chat = chat or (reply_to.chat if reply_to else self.chat)
        thread = reply_to.thread if reply_to else None
        with self.lock:
            original = self._posts[chat, reply_to.id] if reply_to else None
            place, author = self.find_chat({"chat_id": chat}), self.person(user or self.user, bot)
            message = self.new_message(place, author, thread, original, age)
            message["text"] = text
            if command := re.match(r"/\w{1,64}(@\w+)?", text, re.ASCII):
                message["entities"] = [
                    {"type": "bot_command", "offset": 0, "length": command.end()}
                ]
            if forwarded:
                source = {"sender_user": self.person(self.stranger), "date": message["date"] - 60}
                message["forward_origin"] = {"type": "user", **source}
            self.queue("message", message, age)
        return written(str(message["message_id"]), chat, thread, text)

    def buttons(self, received):
        return [button["text"] for button in self.keys_of(received)]

    def press(self, received, label=None, user=None, *, data=None, age=0):
        """Returns the query's id. With neither a label nor data, presses the only button."""
        with self.lock:
            if data is None:
                found = [key for key in self.keys_of(received) if label in (None, key["text"])]
                assert len(found) == 1, f"no single button {label!r} in {self.buttons(received)}"
                data = found[0]["callback_data"]
            query = {
                "id": str(4 * 10**18 + next(self.serials)),
                "from": self.person(user or self.user),
                "message": self._posts[received.chat, received.id],
                "chat_instance": str(int(received.chat) * 7919),
                "data": data,
            }
            self._presses[query["id"]] = time.time() - age
            self.queue("callback_query", query, age)
        return query["id"]

    def replay_last(self):
        """The next getUpdates gets the last update once more, whatever its offset."""
        with self.lock:
            assert self._last_update, "there has been no update"
            self._replays.append(self._last_update)
            self._woken.notify_all()

    def stop_long_polls(self):
        """A waiting poll returns as if its time were up."""
        with self.lock:
            self._stopped_polls.add(self.waiting_poll)
            self.waiting_poll = None
            self._woken.notify_all()

    # What the bot calls.

    def get_updates(self, fields):
        if self.webhook:
            raise conflict(WEBHOOK_SET)
        offset = int(fields.get("offset") or 0)
        limit = min(max(int(fields.get("limit", 100)), 1), 100)
        timeout = min(int(fields.get("timeout") or 0), LONGEST_POLL)
        if fields.get("allowed_updates") is not None:
            self.allowed_updates = list(structured(fields["allowed_updates"]))
        self.drop_expired()
        if offset < 0:
            del self.updates[:offset]
        else:
            self.updates[:] = [each for each in self.updates if each["update_id"] >= offset]
        if timeout > 0 and not (self.updates or self._replays or self.closing.is_set()):
            self.wait_for_update(timeout)
        batch = (self._replays + self.updates)[:limit]
        del self._replays[:limit]
        return success(batch)

    def edit_text(self, fields):
        chat, message_id = str(self.find_chat(fields)["id"]), str(fields.get("message_id"))
        (_, seen), keyboard = read_message(fields), read_keyboard(fields)
        message = self._posts.get((chat, message_id))
        if not message:
            raise invalid("message to edit not found")
        if message["from"] != BOT:
            raise invalid("message can't be edited")
        if "text" not in message:
            raise invalid("there is no text in the message to edit")
        if self._contents[message["message_id"]] == (seen, keyboard):
            raise invalid(NOT_MODIFIED)
        self.fill(message, fields, seen, keyboard)
        message["edit_date"] = int(time.time())
        self.record_edit(message_id, seen)
        return success(message)

    def answer_press(self, fields):
        query = str(fields.get("callback_query_id"))
        if query in self.answered or time.time() - self._presses.get(query, 0) > self.answer_within:
            raise invalid("query is too old and response timeout expired or query ID is invalid")
        if len(fields.get("text") or "") > 200:
            raise invalid("MESSAGE_TOO_LONG")
        self.answered.append(query)
        return success(True)

    # The queue and the messages.

    def wait_for_update(self, timeout):
        """Only a poll that has to wait cuts off an earlier one."""
        poll = self.waiting_poll = object()
        self._woken.notify_all()
        self._woken.wait_for(
            lambda: self.waiting_poll is not poll or self.updates or self._replays, timeout
        )
        if self.waiting_poll is poll:
            self.waiting_poll = None
        elif poll not in self._stopped_polls:
            raise conflict(CUT_OFF)

    def queue(self, kind, event, age):
        if self.allowed_updates and kind not in self.allowed_updates:
            return
        update = self._last_update = {
            "update_id": next(self._update_ids),
            kind: copy.deepcopy(event),
        }
        self._expiries[update["update_id"]] = time.time() - age + LIFETIMES[kind]
        self.updates.append(update)
        self.drop_expired()
        self._woken.notify_all()

    def drop_expired(self):
        now = time.time()
        self.updates[:] = [
            each for each in self.updates if self._expiries.get(each["update_id"], math.inf) > now
        ]

    def person(self, user, bot=False):
        return {"id": int(user), "is_bot": bot, "first_name": self.people.get(user, "Someone")}

    def keys_of(self, received):
        with self.lock:
            markup = self._posts[received.chat, received.id].get("reply_markup", {})
            return [button for row in markup.get("inline_keyboard", []) for button in row]

    def replied_to(self, fields):
        reply = structured(fields.get("reply_parameters") or {})
        target = reply.get("message_id") or fields.get("reply_to_message_id")
        original = self._posts.get((str(fields["chat_id"]), str(target)))
        optional = is_true((reply or fields).get("allow_sending_without_reply"))
        if target and not original and not optional:
            raise invalid("message to be replied not found")
        return original

    def new_message(self, chat, author, thread, original, age=0):
        message = {"message_id": next(self.serials), "from": author, "chat": chat}
        message["date"] = int(time.time() - age)
        if thread:
            message |= {"message_thread_id": int(thread), "is_topic_message": True}
        if original:
            message["reply_to_message"] = copy.deepcopy(original)
            message["reply_to_message"].pop("reply_to_message", None)
        self._posts[str(chat["id"]), str(message["message_id"])] = message
        return message

    def fill(self, message, fields, seen, keyboard):
        """Sets the content of the bot's message. Entities show only if they need no shifting."""
        self._contents[message["message_id"]] = seen, keyboard
        message.pop("entities", None)
        message.pop("reply_markup", None)
        if seen.text:
            message["caption" if "document" in message else "text"] = seen.text
        if fields.get("entities") and fields.get("text") == seen.text:
            message["entities"] = structured(fields["entities"])
        if keyboard:
            message["reply_markup"] = {"inline_keyboard": keyboard}
