"""Sending, retrying and dropping messages from a command."""

import sqlite3
from collections.abc import Callable, Collection
from typing import Any

from runner.base.errors import RunnerError, explain
from runner.engine.history import shown_delivery
from runner.engine.hooks import take_charge
from runner.engine.outbox.compose import take_attachments
from runner.engine.outbox.pool import SenderPool, queue_feature_messages
from runner.engine.runtime import Runtime
from runner.model.message import Content

Choose = Callable[[Runtime], list[sqlite3.Row]]


def send(
    runtime: Runtime, targets: Collection[str], text: str, format: str
) -> list[dict[str, Any]]:
    take_charge(runtime)
    home, ledger, now = runtime.home, runtime.ledger, runtime.clock.now()
    redactor = runtime.secrets().redactor
    text, files = take_attachments(redactor.text(text), home, [home.state], redactor, {})
    content = Content(text, "send", int(now), runtime.settings.timezone, "manual", format)
    with ledger.transaction() as tx:
        ids = [tx.messages.queue(None, target, content, now, files) for target in targets]
    deliver_now(runtime, targets)
    return [shown_delivery(ledger.messages.state(each)) for each in ids]


def retry(runtime: Runtime, choose: Choose, new_target: str | None) -> list[dict[str, Any]]:
    take_charge(runtime)
    with runtime.ledger.transaction() as tx:
        chosen = {row["id"]: new_target or row["target"] for row in choose(runtime)}
        for message_id, target in chosen.items():
            tx.messages.retry(message_id, target)
    deliver_now(runtime, set(chosen.values()))
    return [shown_delivery(runtime.ledger.messages.state(each)) for each in chosen]


def drop(runtime: Runtime, choose: Choose) -> list[int]:
    with runtime.ledger.transaction() as tx:
        chosen = [row["id"] for row in choose(runtime)]
        for message_id in chosen:
            tx.messages.drop(message_id)
    return chosen


def deliver_now(runtime: Runtime, targets: Collection[str]) -> None:
    """Makes the first attempts for these targets, and for what features queue meanwhile."""
    failures: list[BaseException] = []
    targets = {*targets, *queue_feature_messages(runtime, at_once=True)}
    while targets:
        with SenderPool(runtime, failures.append) as senders:
            senders.dispatch(only=targets)
        targets = queue_feature_messages(runtime, at_once=True)
    if failures:
        raise RunnerError(f"sending failed: {explain(failures[0])}")
