"""Sending, retrying and dropping messages from a command."""

import sqlite3
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

from runner.alerts.digest import queue_alerts
from runner.errors import BrokenRegistry, RunnerError, explain
from runner.ledger.history import shown_delivery
from runner.ledger.messages import Content
from runner.outbox.compose import take_attachments
from runner.outbox.courier import Couriers
from runner.registry.fields import words
from runner.registry.model import LOCAL
from runner.registry.targets import resolve_targets
from runner.runtime import Runtime
from runner.sync import refresh

Choose = Callable[[Runtime], list[sqlite3.Row]]


def targets_named(runtime: Runtime, written: str) -> tuple[str, ...]:
    with suppress(BrokenRegistry):  # Jobs go on with the last good copy, and may call `send`.
        refresh(runtime)
    try:
        targets = resolve_targets(words(written), runtime.settings.channels, runtime.plugins)
    except ValueError as error:
        raise RunnerError(str(error)) from None
    if not targets or LOCAL in targets:
        raise RunnerError("name a target outside the ledger, such as file:state/notes.txt")
    return targets


def send(
    runtime: Runtime, targets: Collection[str], text: str, format: str
) -> list[dict[str, Any]]:
    home, ledger, now = runtime.home, runtime.ledger, runtime.clock.now()
    redactor = runtime.secrets().redactor
    text, files = take_attachments(redactor.text(text), home, [home.state], redactor)
    content = Content(text, "send", int(now), runtime.settings.timezone, "manual", format)
    with ledger.transaction():
        ids = [ledger.messages.queue(None, target, content, now, files) for target in targets]
    deliver_now(runtime, targets)
    return [shown_delivery(ledger.messages.state(each)) for each in ids]


def retry(runtime: Runtime, choose: Choose, new_target: str | None) -> list[dict[str, Any]]:
    messages = runtime.ledger.messages
    with runtime.ledger.transaction():
        chosen = {row["id"]: new_target or row["target"] for row in choose(runtime)}
        for message_id, target in chosen.items():
            messages.retry(message_id, target)
    deliver_now(runtime, set(chosen.values()))
    return [shown_delivery(messages.state(each)) for each in chosen]


def drop(runtime: Runtime, choose: Choose) -> list[int]:
    with runtime.ledger.transaction():
        chosen = [row["id"] for row in choose(runtime)]
        for message_id in chosen:
            runtime.ledger.messages.drop(message_id)
    return chosen


def deliver_now(runtime: Runtime, targets: Collection[str]) -> None:
    """Makes the first attempts for these targets, and for any alerts that are or become due."""
    failures: list[BaseException] = []
    targets = {*targets, *queue_alerts(runtime, at_once=True)}
    while targets:
        with Couriers(runtime, failures.append) as couriers:
            couriers.dispatch(only=targets)
        targets = queue_alerts(runtime, at_once=True)
    if failures:
        raise RunnerError(f"sending failed: {explain(failures[0])}")
