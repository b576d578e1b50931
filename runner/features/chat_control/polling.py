"""Reading each inbox once, and for a while longer if somebody is likely to answer."""

import time
from collections.abc import Callable, Iterator

from runner import idle
from runner.base.deadline import Overdue, in_thread
from runner.base.errors import DeliveryError, explain, is_from_the_ledger
from runner.base.locks import try_named_lock
from runner.base.log import logger
from runner.base.times import DAY, MINUTE, start_of_minute
from runner.engine.hooks import Trouble, features
from runner.engine.runtime import Runtime
from runner.features.chat_control import store
from runner.features.chat_control.plugin import users_by_service
from runner.features.chat_control.store import (
    ATTENTIVE_UNTIL,
    TARGETS,
    Inbox,
    inbox_name,
)
from runner.plugins.extensions import Delivery
from runner.plugins.transport import Heard, Post, Transport
from runner.registry.targets import open_transport, split_target
from runner.secrets import hide_credentials

BACK_OFF = 15 * MINUTE
_FAILURES_TOLERATED, _POSTS_WATCHED, _LONGEST_READ = 4, 20, 45
_HANDOVER = 3  # A worker stops listening this many seconds before the next tick's begins.


def poll_chats(runtime: Runtime, follow_up: Callable[[], None]) -> None:
    """`follow_up` sends the replies, and starts the runs."""
    if not (lock := try_named_lock(runtime.home, "chats")):
        return
    try:
        readers = list(_readers(runtime, follow_up))
        for reader in readers:
            reader.read(wait=0)
        end = start_of_minute(time.time()) + MINUTE - _HANDOVER
        patient = next((each for each in readers if each.transport.can_wait), None)
        while patient and _may_linger(runtime) and (left := end - time.time()) >= 1:
            if not patient.read(wait=min(left, runtime.settings.send_timeout / 2)):
                break
    finally:
        lock.release()


def _may_linger(runtime: Runtime) -> bool:
    is_attentive = time.time() < runtime.ledger.get(ATTENTIVE_UNTIL, 0)
    return runtime.may_linger and is_attentive and not runtime.stop_signal


def _readers(runtime: Runtime, follow_up: Callable[[], None]) -> Iterator["_Reader"]:
    ledger, settings, names = runtime.ledger, runtime.settings, set()
    named = [*ledger.memory(TARGETS), *store.targets_with_posts(ledger)]
    for service, users in users_by_service(settings).items():
        delivery = runtime.plugins.of(Delivery).get(service)
        direct = delivery and delivery.transport.address_of_user(users[0])
        targets = [each for each in named if split_target(each)[0] == service]
        cause, found = f"no alert or question goes to a {service} chat that its bot can read", False
        for target in dict.fromkeys([*targets, f"{service}:{direct}" if direct else service]):
            try:
                transport = open_transport(target, runtime.plugins, settings, runtime.secrets())
            except Exception as error:
                cause = explain(error) if target != service or not delivery else cause
                continue
            if transport.inbox and (name := inbox_name(target, transport.inbox)) not in names:
                names.add(name)
                found = True
                yield _Reader(runtime, name, transport, follow_up)
        if not found:
            names.add(service)
            _note_failure(runtime, service, DeliveryError(cause, permanent=True))
    for name in store.inboxes(ledger).keys() - names:
        with ledger.transaction() as tx:
            store.save_inbox(tx, name, None)
            for feature in features():
                feature.trouble_ended(runtime, tx, f"inbox {name}", None)


class _Reader:
    def __init__(
        self, runtime: Runtime, name: str, transport: Transport, follow_up: Callable[[], None]
    ) -> None:
        self._runtime, self._name, self._follow_up = runtime, name, follow_up
        self.transport = transport

    def read(self, wait: float) -> bool:
        """Returns whether the service has answered."""
        runtime, began = self._runtime, time.time()
        inbox = store.inbox(runtime.ledger, self._name)
        users = users_by_service(runtime.settings).get(split_target(self._name)[0])
        must_wait = began < inbox.not_before <= began + DAY and inbox.setup == _setup(runtime)
        if not users or must_wait:
            return False
        try:
            answers = iter(self.transport.listen(inbox.cursor, users, self._posts(), wait))
            while heard := self._next(answers, began + wait + _LONGEST_READ):
                self._deal_with(heard, inbox)
        except Exception as error:
            if is_from_the_ledger(error):
                raise
            _note_failure(runtime, self._name, error)
            return False
        with runtime.ledger.unsynced(), runtime.ledger.transaction() as tx:
            store.save_inbox(tx, self._name, Inbox(inbox.cursor, began))
            for feature in features() if inbox.error else ():
                feature.trouble_ended(runtime, tx, f"inbox {self._name}", "works again")
        return True

    def _next(self, answers: Iterator[Heard], deadline: float) -> Heard | None:
        try:
            return in_thread(max(1, deadline - time.time()), lambda: next(answers, None))
        except Overdue:
            raise DeliveryError("reading did not end in time") from None

    def _deal_with(self, heard: Heard, inbox: Inbox) -> None:
        inbox.cursor = heard.cursor
        if heard.user:
            from runner.features.chat_control.hearing import hear

            if hear(self._runtime, self._name, self.transport, inbox, heard):
                self._follow_up()

    def _posts(self) -> list[Post]:
        ledger, since = self._runtime.ledger, time.time() - DAY
        posts = []
        for offer in store.open_offers(ledger, self._name, since, _POSTS_WATCHED):
            left = tuple(each for each in offer.actions if each.label not in offer.chosen)
            posts.append(Post(offer.receipt, left))
        return posts


def _setup(runtime: Runtime) -> str:
    """An edit ends a wait, since it may have mended a token."""
    home = runtime.home
    return str([idle.identity(str(path)) for path in (home.registry, home.env_file)])


def _note_failure(runtime: Runtime, name: str, error: Exception) -> None:
    """After a refusal, such as a conflict with another reader, we tell at once and back off."""
    refusal = error if isinstance(error, DeliveryError) else DeliveryError("")
    cause = hide_credentials(runtime.secrets().redactor.text(explain(error)))[:400]
    logger().warning("reading %s failed: %s", name, cause)
    with runtime.ledger.transaction() as tx:
        inbox = store.inbox(tx, name)
        inbox.failures += 1
        wait = BACK_OFF if refusal.permanent else refusal.retry_after or 0
        inbox.not_before, inbox.setup = time.time() + min(wait, DAY), _setup(runtime)
        if refusal.permanent or inbox.failures > _FAILURES_TOLERATED:
            trouble = Trouble(f"inbox {name}", f"Chat control on {name}", f"fails: {cause}")
            for feature in () if inbox.error else features():
                feature.trouble_began(runtime, tx, trouble)
            inbox.error = cause
        store.save_inbox(tx, name, inbox)
