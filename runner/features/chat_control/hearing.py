"""From what a person has said to its effect, which is committed with the reply and the cursor."""

import re
import time
from collections.abc import Callable

from runner.base.errors import HomeFault, RunnerError, did_you_mean, explain
from runner.base.times import MINUTE, format_duration
from runner.engine.operations import Person, feature_operations
from runner.engine.runtime import Runtime
from runner.features.chat_control import store
from runner.features.chat_control.answers import ANSWERS, EDITS
from runner.features.chat_control.plugin import users_by_service
from runner.features.chat_control.store import (
    ATTENTION,
    ATTENTIVE_UNTIL,
    DEAF_BEFORE,
    Inbox,
    Offer,
)
from runner.ledger.database import Transaction
from runner.model.message import Content
from runner.plugins.transport import Heard, Transport
from runner.registry.targets import split_target
from runner.secrets import hide_credentials

MAX_AGE = 10 * MINUTE
_COMMAND = re.compile(r"\s*([/!]?)([A-Za-z]+)(?:\s+(.*?))?\s*", re.DOTALL)
_LONGEST = 1000
_NO_SUCH_ACTION = "that is not on offer; type a command instead, as /help lists them"

Reply = Callable[[Transaction, str], None]


def hear(runtime: Runtime, name: str, transport: Transport, inbox: Inbox, heard: Heard) -> bool:
    """Returns whether it was answered. `inbox` has the cursor that lies after it."""
    service, ledger, now = split_target(name)[0], runtime.ledger, time.time()
    # What has no time of its own has come since the inbox was last read.
    said_at = heard.at or inbox.read_at or now
    person = Person(heard.user, service, said_at, f"{service}:{heard.address}")
    is_allowed = heard.user in users_by_service(runtime.settings).get(service, ())
    if not is_allowed or (heard.at or now) < ledger.get(DEAF_BEFORE, 0):
        return False
    offer = store.offer(ledger, name, heard.post) if heard.post else None
    said = heard.text.encode(errors="replace").decode()  # JSON may hold half of a character.
    label = _label_in(said, offer)

    def reply(tx: Transaction, text: str) -> None:
        store.save_inbox(tx, name, inbox)
        if offer and label:
            offer.chosen.setdefault(label, []).append(heard.user)
            store.save_offer(tx, offer)
        tx.put(ATTENTIVE_UNTIL, now + ATTENTION)
        text = hide_credentials(runtime.secrets().redactor.text(text))
        content = Content(text, "chat", int(now), runtime.settings.timezone, "reply")
        tx.messages.queue(None, person.target, content, runtime.clock.now(), urgent=True)

    try:
        if offer and label:
            _obey(runtime, _chosen(offer, label), person, reply)
        elif heard.is_choice:
            raise RunnerError(_NO_SUCH_ACTION)
        elif line := _with_reason(said, offer) or _typed(runtime, said, transport):
            _obey(runtime, line, person, reply)
        else:
            return False
    except HomeFault:
        raise
    except RunnerError as error:
        with ledger.transaction() as tx:
            reply(tx, f"Not done: {explain(error)}")
    return True


def _label_in(text: str, offer: Offer | None) -> str | None:
    word = text.strip(" \n/!.").casefold()
    actions = offer.actions if offer else ()
    return next((a.label for a in actions if word in (a.label.casefold(), a.emoji)), None)


def _chosen(offer: Offer, label: str) -> str:
    """Each action of a post is carried out once, however many people choose it."""
    command = next(each.command for each in offer.actions if each.label == label)
    if (earlier := offer.chosen.get(label)) and command.split()[0] not in ANSWERS:
        raise RunnerError(f"{earlier[0]} has chosen {label} already")
    return command


def _with_reason(text: str, offer: Offer | None) -> str | None:
    """The command for a reply such as "Deny, wrong date"."""
    word, _, reason = text.strip().partition(" ")
    word = word.rstrip(",:").casefold()
    for action in offer.actions if offer else ():
        if word == action.label.casefold() and _takes_reason(action.command):
            return f"{action.command} {reason}"
    return None


def _takes_reason(line: str) -> bool:
    operation = feature_operations().get(line.partition(" ")[0])
    return bool(operation and operation.takes_reason)


def _typed(runtime: Runtime, text: str, transport: Transport) -> str | None:
    """The command in a message. Without its "/" or "!", it must be an exact one, and not talk."""
    if len(text) > _LONGEST or not (found := _COMMAND.fullmatch(text)):
        return None
    prefix, word, rest = found[1], found[2].lower(), found[3] or ""
    if prefix:
        return f"{word} {rest}"
    subject = rest.rpartition(" ")[0] if word == "snooze" else rest
    subject = rest.partition(" ")[0] if _takes_reason(word) else subject
    is_exact = subject.isdigit() or runtime.ledger.jobs.named(subject)
    is_exact = not rest if word in ("status", "help") else is_exact
    is_command = transport.takes_bare_commands and word in _known() and is_exact
    return f"{word} {rest}" if is_command else None


def _known() -> list[str]:
    return [*ANSWERS, *EDITS, *feature_operations()]


def _obey(runtime: Runtime, line: str, person: Person, reply: Reply) -> None:
    word, _, rest = line.partition(" ")
    operation, age = feature_operations().get(word), time.time() - person.at
    if word not in _known():
        hint = did_you_mean(word, _known()) or "; see /help"
        raise RunnerError(f"there is no command /{word}{hint}")
    if age > MAX_AGE and not (operation and operation.may_be_late):
        late = f"/{line.strip()} is up to {format_duration(age)} old"
        raise RunnerError(f"{late}, and may no longer be wanted. Type it again if it is.")
    if not rest and word in ("why", "logs", *EDITS):
        raise RunnerError("name a job")
    if word in EDITS:
        EDITS[word](runtime, rest, reply)
        return
    answer = ANSWERS[word](runtime, rest) if word in ANSWERS else ""
    with runtime.ledger.transaction() as tx:
        reply(tx, operation.carry_out(runtime, tx, rest, person) if operation else answer)
