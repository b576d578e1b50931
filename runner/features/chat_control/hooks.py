"""Ordering a poll in the tick, and keeping track of what can be answered."""

import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from runner.base.times import DAY
from runner.engine.hooks import EngineHooks, features
from runner.engine.runtime import Runtime
from runner.features.chat_control import store
from runner.features.chat_control.plugin import users_by_service
from runner.features.chat_control.store import (
    ATTENTION,
    ATTENTIVE_UNTIL,
    DEAF_BEFORE,
    STARTERS,
    TARGETS,
    inbox_name,
)
from runner.ledger.database import Transaction
from runner.model.job import Job
from runner.model.lifecycle import FAILURES, LIVE
from runner.model.message import Action, Content, PendingMessage
from runner.model.run import Outcome, Run
from runner.registry.targets import open_transport, split_target

if TYPE_CHECKING:
    from runner.registry.validate import Registry

_ORDERED = "chat poll ordered"
_POSTS_KEPT = 30 * DAY


class ChatControl(EngineHooks):
    def registry_adopted(self, runtime: Runtime, tx: Transaction, registry: "Registry") -> None:
        services = users_by_service(registry.settings)
        of_jobs = (each for job in registry.jobs for each in job.alert) if services else ()
        targets = (*registry.settings.alert, *of_jobs)
        tx.remember(TARGETS, dict.fromkeys(t for t in targets if split_target(t)[0] in services))
        for name in [each for each in store.inboxes(tx) if split_target(each)[0] not in services]:
            store.save_inbox(tx, name, None)
            for feature in features():
                feature.trouble_ended(runtime, tx, f"inbox {name}", None)

    def ledger_inherited(self, tx: Transaction) -> None:
        """The other ledger has acted on what was said and chosen until now."""
        tx.put(DEAF_BEFORE, time.time())
        store.delete_posts(tx, math.inf)

    def slots_claimed(
        self, runtime: Runtime, tx: Transaction, run_ids: list[int], *, healthy: bool
    ) -> None:
        if users_by_service(runtime.settings):
            tx.put(_ORDERED, True)

    def next_wake(self, runtime: Runtime) -> float | None:
        return 0 if users_by_service(runtime.settings) else None

    def prune(self, tx: Transaction, now: float) -> None:
        store.delete_posts(tx, time.time() - _POSTS_KEPT)
        known = {n: chat for n, chat in tx.memory(STARTERS).items() if tx.runs.exists(int(n))}
        tx.remember(STARTERS, {n: known[n] for n in known if tx.runs.get(int(n)).status in LIVE})

    def run_ended(
        self, runtime: Runtime, tx: Transaction, run: Run, job: Job, outcome: Outcome
    ) -> None:
        """A job that fails once more raises no new alert, so whoever started it is told."""
        is_repeat = outcome.status in FAILURES and tx.jobs.get(run.job_id).failures > 1
        if is_repeat and (target := tx.memory(STARTERS).get(str(run.id))):
            text = f'🟠 "{job.name}" is still failing. Run {run.id}: {outcome.reason}'
            content = Content(text, "alerts", run.slot, job.timezone, "alert", topic="alert")
            content.actions = (
                Action("Retry", "🔁", f"retry {run.id}"),
                Action("Logs", "📄", f"logs {job.name}"),
            )
            tx.messages.queue(None, target, content, runtime.clock.now(), urgent=True)

    def needs_own_worker(self, runtime: Runtime) -> bool:
        return bool(users_by_service(runtime.settings) and runtime.ledger.get(_ORDERED))

    def worker_drained(self, runtime: Runtime, follow_up: Callable[[], None]) -> None:
        if not self.needs_own_worker(runtime):
            return
        with runtime.ledger.unsynced(), runtime.ledger.transaction() as tx:
            is_ours = self.needs_own_worker(runtime)  # Another worker may have been quicker.
            tx.put(_ORDERED, False)
        if is_ours:
            from runner.features.chat_control.polling import poll_chats

            poll_chats(runtime, follow_up)

    def hears(self, runtime: Runtime, target: str) -> bool:
        settings = runtime.settings
        if split_target(target)[0] not in users_by_service(settings):
            return False
        try:
            return bool(open_transport(target, runtime.plugins, settings, runtime.secrets()).inbox)
        except Exception:  # Its sender reports that.
            return False

    def message_posted(
        self,
        runtime: Runtime,
        tx: Transaction,
        message: PendingMessage,
        inbox: str | None,
        receipt: dict[str, Any],
    ) -> None:
        if inbox and (content := message.content).actions:
            name = inbox_name(message.target, inbox)
            offer = store.Offer(name, str(receipt["id"]), receipt, content.actions)
            store.add_offer(tx, offer, message.target, content.topic, time.time())
            tx.put(ATTENTIVE_UNTIL, time.time() + ATTENTION)

    def topic_closed(self, tx: Transaction, topic: str) -> None:
        store.close_topic(tx, topic)
