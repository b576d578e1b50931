"""Asking a question, and closing it."""

import os
import time
from typing import Any, NamedTuple

from runner.base.errors import RunnerError
from runner.base.times import wall_time
from runner.engine.hooks import features
from runner.engine.operations import Person
from runner.engine.runtime import Runtime
from runner.features.approvals import store
from runner.features.approvals.store import APPROVED, EXPIRED, WITHDRAWN, Question
from runner.ledger.database import Ledger, Transaction
from runner.model.lifecycle import LIVE
from runner.model.message import Action, Content

TOPIC = "question "
_MAX_REASON = 200


class Shown(NamedTuple):
    text: str
    files: dict[str, bytes]


WITHHELD = Shown(
    "The draft is meant for this chat, so it is not shown here. Read it with `runner approvals`, "
    'or set "ask" to another target.',
    {},
)


def ask(
    runtime: Runtime, tx: Transaction, question: Question, shown: Shown, *, is_repeat: bool
) -> None:
    question.sent_at = time.time()
    store.add(tx, question)
    run = tx.runs.get(question.run)
    job = tx.jobs.of_run(run)
    verb = "run" if question.before == "run" else "deliver this"
    again = " It has changed since the last question." * is_repeat
    slot, until = (wall_time(each, job.zone) for each in (run.slot, question.expires_at))
    heading = f'❓ May "{job.name}" {verb}? Run {run.id}, for {slot}.{again}'
    # An action names its question, so that it cannot answer a later one about the same run.
    actions = tuple(
        Action(label, emoji, f"{label.lower()} {run.id}#{question.id}")
        for label, emoji in (("Approve", "✅"), ("Deny", "❌"))
    )
    for target in question.targets:
        is_heard = any(feature.hears(runtime, target) for feature in features())
        how = "✅ or ❌" if is_heard else f"runner approve {run.id} or runner deny {run.id}"
        text = f"{heading}\n{shown.text}\n\nDecide by {until}: {how}\nHost: {os.uname().nodename}"
        content = Content(text, job.name, run.slot, job.timezone, "question")
        content.topic, content.actions = f"{TOPIC}{question.id}", actions if is_heard else ()
        tx.messages.queue(None, target, content, runtime.clock.now(), shown.files, urgent=True)


def decide(
    runtime: Runtime,
    tx: Transaction,
    run_id: int,
    decision: str,
    person: Person,
    reason: str = "",
    question_id: int | None = None,
) -> Question:
    """The first decision wins. Any later one raises, and says what that was."""
    if not (question := store.latest_of(tx, run_id)):
        raise RunnerError(f"run {run_id} does not wait for an approval")
    # A service gives its times in whole seconds.
    if not question_id and person.at < int(question.sent_at):
        raise RunnerError(f"that was said before the latest question about run {run_id}")
    if question_id not in (None, question.id):
        raise RunnerError(f"run {run_id} has changed since that question; see the newer one")
    if question.decision:
        raise RunnerError(f"run {run_id} is settled: {in_words(question)}")
    if (status := tx.runs.get(run_id).status) not in LIVE:
        raise RunnerError(f"run {run_id} is {status}, and waits no more")
    if runtime.clock.now() >= question.expires_at:
        raise RunnerError(f"the question about run {run_id} has expired")
    question.by, question.via = person.name, person.via
    question.reason = runtime.secrets().redactor.text(reason.strip())[:_MAX_REASON] or None
    close(runtime, tx, question, decision)
    tx.count_step()  # An older copy of the ledger would take a second decision.
    tx.runs.wake(run_id)
    return question


def close(runtime: Runtime, tx: Transaction, question: Question, decision: str) -> None:
    question.decision, question.decided_at = decision, runtime.clock.now()
    store.save(tx, question)
    for feature in features():
        feature.topic_closed(tx, f"{TOPIC}{question.id}")
    for target, receipt in question.receipts:
        show_result(runtime, tx, question, target, receipt)
    if decision == EXPIRED:  # Nobody is notified of an edit.
        for target in question.targets:
            show_result(runtime, tx, question, target, None)


def show_result(
    runtime: Runtime, tx: Transaction, question: Question, target: str, receipt: Any
) -> None:
    """In the question's own message, if it has a receipt, or else in a new one."""
    run = tx.runs.get(question.run)
    job, words = tx.jobs.of_run(run), in_words(question)
    sign = "✅" if question.decision == APPROVED else "❌"
    text = f"{sign} {words[0].upper()}{words[1:]}" if receipt else f'{sign} "{job.name}": {words}'
    content = Content(text, job.name, run.slot, job.timezone, "reply", amends=receipt)
    tx.messages.queue(None, target, content, runtime.clock.now(), urgent=True)


def in_words(question: Question) -> str:
    if question.decision == EXPIRED:
        return f"the question about run {question.run} expired, which counts as a refusal"
    reason = f": {question.reason}" if question.reason else ""
    if question.decision == WITHDRAWN:
        return f"the question was withdrawn{reason}"
    return f"{question.decision} by {question.by} ({question.via}){reason}"


def waiting(ledger: Ledger) -> list[Question]:
    return [each for each in store.all_open(ledger) if ledger.runs.get(each.run).status in LIVE]
