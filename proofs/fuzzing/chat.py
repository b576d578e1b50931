"""What the three services may report, and what a person may type."""

import json
import time
from contextlib import contextmanager
from itertools import count
from types import SimpleNamespace
from unittest.mock import patch

from hypothesis import strategies as st

from fuzzing.engine import Fuzzer, promptly
from fuzzing.grammar import DURATION, mostly, one_of, roughly, spelt
from fuzzing.homes import home_with
from fuzzing.sources import record
from runner.api import Heard
from runner.engine.runtime import Runtime
from runner.features.chat_control.hearing import hear
from runner.features.chat_control.store import Inbox
from runner.plugins.loading import load_plugins
from runner.registry.validate import load_registry
from runner_builtins.listeners import discord, slack, telegram

_USER, _STRANGER = "11", "22"
_JOB = st.sampled_from(["a", "my job", "tag:x", "nothing", "", "\ud800"])
_NUMBER = st.sampled_from(["1", "1#1", "2 wrong date", "0", "9" * 15, "9" * 30, "²", "-1"])
_TEXT = roughly(
    spelt(
        "{}{}",
        st.sampled_from(["/", "/", "!", "", " /"]),
        one_of(
            st.sampled_from(["status", "help", "start", "status@our_bot", "run@other_bot a", "hi"]),
            spelt("{} {}", st.sampled_from(["why", "logs", "run", "Pause", "resume"]), _JOB),
            spelt("{} {}", st.sampled_from(["retry", "approve", "deny"]), _NUMBER),
            spelt("snooze {} {}", _JOB, DURATION),
        ),
    )
)
_SAID = record({"text": _TEXT, "user": mostly(_USER, _STRANGER), "bare": st.booleans()})


@contextmanager
def _commands(folder):
    jobs = [{"name": name, "command": "true", "tags": ["x"]} for name in ("a", "my job")]
    home = home_with(folder / "home", jobs, chat_control={"telegram": _USER})
    plugins = load_plugins(None)

    def state():
        """Each reply is a message, and each run an entry."""
        tables = (runtime.ledger.value(f"SELECT count(*) FROM {t}") for t in ("messages", "runs"))
        return *tables, home.registry.read_bytes()

    def check(said):
        before, transport = state(), SimpleNamespace(takes_bare_commands=said["bare"])
        heard = Heard(1, said["user"], "5", time.time(), said["text"])
        with promptly():
            is_answered = hear(runtime, "telegram:bot", transport, Inbox(), heard)
        if not is_answered:
            assert state() == before, "it has an effect, and no reply"
            return False
        assert said["user"] == _USER, "a stranger is answered"
        assert state()[0] == before[0] + 1, "it does not have exactly one reply"
        if state()[2] != before[2]:
            assert len(load_registry(home).jobs) == len(jobs), "it has spoilt the registry"
        return True

    # Finding the plugins anew for each command would take most of the time.
    with (
        patch("runner.registry.validate.load_plugins", return_value=plugins),
        Runtime(home, plugins=plugins) as runtime,
    ):
        yield check


# Each form of a message has the fields that make it, and whether it is a person's own words.
_FORMS = {
    "telegram": [
        ({}, True),
        ({"is_topic_message": True, "message_thread_id": 4}, True),
        ({"reply_to_message": {"message_id": 1, "chat": {"id": 5}}}, True),
        ({"text": None, "sticker": {}}, True),
        ({"from": None}, False),
        ({"from": {"id": int(_USER), "is_bot": True}}, False),
        ({"forward_origin": {"type": "hidden_user"}}, False),
        ({"via_bot": {"id": 1}}, False),
        ({"sender_chat": {"id": 5}}, False),
    ],
    "discord": [
        ({}, True),
        ({"type": 19, "message_reference": {"type": 0, "message_id": "1"}}, True),
        ({"mentions": [{"id": "9", "bot": True}, {"id": "8"}]}, True),
        ({"message_reference": {"type": 1, "message_id": "1"}}, False),
        ({"webhook_id": "3"}, False),
        ({"author": {"id": _USER, "bot": True}}, False),
        ({"type": 6}, False),
    ],
    "slack": [
        ({}, True),
        ({"text": None, "blocks": []}, True),
        ({"attachments": [{"text": "a preview"}]}, True),
        ({"attachments": [{"is_share": True}]}, False),
        ({"bot_id": "B1"}, False),
        ({"user": None, "subtype": "bot_message"}, False),
        ({"subtype": "channel_topic"}, False),
        ({"subtype": "thread_broadcast"}, False),
    ],
}
_CHAT_TEXT = one_of(_TEXT, roughly(st.sampled_from(["&lt;a&gt; &amp;", "&#49;", "<@9> run"])))
_INBOXES = one_of(
    *(
        record(
            {
                "service": (service,),
                "messages": st.lists(
                    st.tuples(one_of(_USER, _USER, _STRANGER), _CHAT_TEXT, st.sampled_from(forms)),
                    min_size=1,
                    max_size=4,
                ),
                "times": mostly(1, 30),  # Enough for several pages.
            }
        )
        for service, forms in _FORMS.items()
    )
)


def _telegram(messages, cursor):
    def call(method, fields):
        if method == "getMe":
            return {"username": "our_bot"}
        return updates[fields.get("offset", 1) - 1 :][: fields["limit"]]

    updates = []
    for n, (user, text, form) in enumerate(messages, 1):
        message = {"message_id": n, "chat": {"id": 5}, "date": n, "from": {"id": int(user)}}
        updates.append({"update_id": n, "message": _set(message | {"text": text} | form)})
    return telegram.listen(call, cursor, [_USER], 0)


def _discord(messages, cursor):
    def get(_, after, limit):
        return [each for each in posts if int(each["id"]) > after][:limit][::-1]

    posts = [
        _set({"id": str(n * 1000 << 22), "author": {"id": user}, "content": text} | form)
        for n, (user, text, form) in enumerate(messages, 1)
    ]
    return discord.listen(get, "5", cursor or 1, [_USER], [])


def _slack(messages, cursor):
    def call(_, oldest, limit, cursor=0):
        rest = [each for each in posts[::-1] if float(each["ts"]) > float(oldest)][cursor:]
        more = {"next_cursor": cursor + limit if rest[limit:] else ""}
        return {"messages": rest[:limit], "response_metadata": more}

    posts = [
        _set({"ts": f"{n}.000100", "user": user, "text": text} | form)
        for n, (user, text, form) in enumerate(messages, 1)
    ]
    return slack.listen(call, "C5", cursor or {"channel": "0"}, [_USER], [])


def _set(fields):
    return {name: value for name, value in fields.items() if value is not None}


@contextmanager
def _listeners(_folder):
    @promptly()
    def check(inbox):
        listen = {"telegram": _telegram, "discord": _discord, "slack": _slack}[inbox["service"]]
        written = inbox["messages"] * inbox["times"]
        messages = [(user, text, form) for user, text, (form, _) in written]
        answers = list(listen(messages, None))
        # The messages are a second apart, so a time says which one was heard.
        epoch = 1_420_070_400 * (inbox["service"] == "discord")
        heard = [int(each.at - epoch) for each in answers if each.user]
        own = {
            n: text for n, (user, text, (_, ok)) in zip(count(1), written) if ok and user == _USER
        }
        owed = [n for n, text in own.items() if n in heard or "@" not in text]  # Or another bot's.
        assert heard == owed, f"it hears {heard[:9]}, and not {owed[:9]}"
        again = listen(messages, json.loads(json.dumps(answers[-1].cursor)))
        assert not any(each.user for each in again), "a message is heard twice"
        return bool(heard)

    yield check


FUZZERS = {"commands": Fuzzer(_SAID, _commands), "listeners": Fuzzer(_INBOXES, _listeners)}
