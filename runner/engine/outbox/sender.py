"""Sending one target's messages, part by part, and deciding what each failure means."""

import time
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any

import msgspec

from runner.base.deadline import Overdue, in_thread
from runner.base.errors import DeliveryError, MissingSecret, explain, is_from_the_ledger
from runner.base.times import DAY, HOUR, MINUTE, format_duration, zone_named
from runner.engine.hooks import features
from runner.engine.persist import persist
from runner.engine.runtime import Runtime
from runner.http import SLOWEST_UPLOAD
from runner.ledger.database import Transaction
from runner.model.message import PendingMessage
from runner.plugins.transport import Attachment, Message, Transport
from runner.registry.targets import open_transport
from runner.secrets import Redactor, credentials_in

_FIRST_WAIT, _LONGEST_WAIT = 30, HOUR
_MAX_UNCONFIRMED = 2.99  # Three, less what adding thirds may lose.
_SHORT_WAIT = 10  # A wait up to this long is spent here; a longer one is left to a later tick.
_QUICK_RETRIES = 3
# After this many failures our own backoff applies too, or a server could hold us for ever.
_RETRY_AFTER_HONOURED = 20
_MAX_ERROR = 300
_REQUESTS_A_PART = 5  # With a file, one part may take several.
_CUT_OFF = "unconfirmed: its sender was cut off three times before it could record the outcome"


class Sender:
    """The target's lock must be held."""

    def __init__(self, runtime: Runtime, target: str) -> None:
        self._runtime = runtime
        self._ledger = runtime.ledger
        self._target = target
        self._transport: Transport | None = None
        self._target_is_up = False

    def send_next_part(self) -> bool:
        """Returns False if nothing is due."""
        pending = self._ledger.messages.next_for(self._target, self._runtime.clock.now())
        if not pending:
            return False
        try:
            self._transport = self._transport or self._open()
        except (Exception, SystemExit) as error:
            if is_from_the_ledger(error):
                raise
            self._mark_unsendable(pending, error)
            return True
        if pending.unconfirmed >= _MAX_UNCONFIRMED:
            self._fail(self._transport, pending, DeliveryError(_CUT_OFF, permanent=True))
            return True
        self._wait_for_turn(self._transport, pending)
        try:
            is_last, receipt = self._send(self._transport, pending)
        except MissingSecret as error:
            self._mark_unsendable(pending, error)
        except (Exception, SystemExit) as error:
            if is_from_the_ledger(error):
                raise
            self._fail(self._transport, pending, error)
        else:
            record = partial(self._succeed, self._transport, pending, is_last, receipt)
            persist(self._runtime, record)
        return True

    def _open(self) -> Transport:
        runtime = self._runtime
        transport = open_transport(
            self._target, runtime.plugins, runtime.settings, runtime.secrets()
        )
        transport.target.memory.update(self._ledger.memory(self._target))
        return transport

    def _send(self, transport: Transport, pending: PendingMessage) -> tuple[bool, Any]:
        """Returns whether that was the last part, and its receipt."""
        message, receipt = self._message(transport, pending), None
        if earlier := pending.content.amends:
            return True, self._in_time(message, partial(transport.amend, earlier, message.text))
        parts = pending.parts
        if parts is None:
            parts = self._in_time(message, lambda: list(transport.split(message)))
            if len(parts) > 1:
                with self._ledger.transaction() as tx:
                    tx.messages.keep_parts(pending, parts)
        if parts:
            part = parts[pending.parts_sent]
            receipt = self._in_time(message, partial(transport.send, message, part))
        return pending.parts_sent + 1 >= len(parts), receipt

    def _in_time(self, message: Message, call: Callable[[], Any]) -> Any:
        """A delivery may use a client of its own, or write to a pipe that nobody reads."""
        upload = sum(len(file.data) for file in message.files) / SLOWEST_UPLOAD
        seconds = _REQUESTS_A_PART * self._runtime.settings.send_timeout + upload
        try:
            return in_thread(seconds, call)
        except Overdue:
            late = f"unconfirmed: the delivery did not end within {format_duration(seconds)}"
            raise DeliveryError(late, unconfirmed=True) from None

    def _message(self, transport: Transport, pending: PendingMessage) -> Message:
        fields = msgspec.structs.asdict(pending.content)
        fields["slot"] = datetime.fromtimestamp(fields["slot"], zone_named(fields.pop("timezone")))
        del fields["topic"], fields["amends"]
        secrets = self._runtime.secrets()
        fields["mentions"] = tuple(
            secrets.fill(each).strip("<@!&> ") for each in fields["mentions"]
        )
        return Message(
            **fields,
            id=pending.id,
            key=pending.key,
            run_id=pending.run,
            files=[Attachment(*file) for file in self._ledger.messages.files(pending.id)],
            home=self._runtime.home.root,
            target=transport.target,
        )

    def _wait_for_turn(self, transport: Transport, pending: PendingMessage) -> None:
        """Books the chat's next free moment, which other targets and workers also book.

        The attempt is recorded first. If that fails, nothing is sent that we could not remember.
        """
        chosen = self._runtime.settings.send_gap
        gap, key = transport.gap if chosen is None else chosen, self._pace_key(transport)
        with self._ledger.worker_transaction() as tx:
            now = time.time()  # The service keeps the real time, whatever `--now` says.
            turn = min(max(now, tx.get(key, 0)), now + MINUTE)
            if gap:
                tx.put(key, turn + gap)
            tx.messages.mark_sending(pending)
        time.sleep(max(0, turn - time.time()))

    def _pace_key(self, transport: Transport) -> str:
        return f"next send to {transport.chat or self._target}"

    def _succeed(
        self,
        transport: Transport,
        pending: PendingMessage,
        is_last: bool,
        receipt: Any,
        tx: Transaction,
    ) -> None:
        self._target_is_up = True
        tx.remember(self._target, transport.target.memory)
        if transport.rest:
            tx.put(self._pace_key(transport), time.time() + transport.rest)
        if pending.content.topic and isinstance(receipt, dict) and "id" in receipt:
            for feature in features():
                feature.message_posted(self._runtime, tx, pending, transport.inbox, receipt)
        if is_last:
            tx.messages.mark_sent(pending)
            for feature in features():
                feature.message_sent(self._runtime, tx, pending)
        else:
            tx.messages.mark_part_sent(pending)

    def _mark_unsendable(self, pending: PendingMessage, error: BaseException) -> None:
        cause = self._in_safe_words(error)
        with self._ledger.transaction() as tx:
            tx.messages.mark_unsendable(pending, cause, self._runtime.clock.now() + _LONGEST_WAIT)
            self._tell_features(tx, pending, cause, dead=False)

    def _tell_features(
        self, tx: Transaction, pending: PendingMessage, cause: str, *, dead: bool
    ) -> None:
        for feature in features():
            feature.message_failed(self._runtime, tx, pending, cause, dead=dead)

    def _fail(self, transport: Transport, pending: PendingMessage, raised: BaseException) -> None:
        error = raised if isinstance(raised, DeliveryError) else DeliveryError("")
        cause = self._in_safe_words(raised)
        dead = (
            error.permanent
            or pending.failures + 1 >= transport.max_attempts
            or pending.unconfirmed + error.unconfirmed >= _MAX_UNCONFIRMED
        )
        wait = self._wait_after(error, pending.failures)
        with self._ledger.transaction() as tx:
            retry_at = None if dead else self._runtime.clock.now() + wait
            tx.messages.mark_failed(pending, cause, retry_at, error.unconfirmed)
            self._tell_features(tx, pending, cause, dead=dead)
        if not dead and wait <= _SHORT_WAIT:
            time.sleep(wait + 0.001)

    def _wait_after(self, error: DeliveryError, earlier_failures: int) -> float:
        backoff = min(_FIRST_WAIT << earlier_failures, _LONGEST_WAIT)
        may_hurry = earlier_failures < _QUICK_RETRIES
        if error.retry_after is not None:
            least = 0 if earlier_failures < _RETRY_AFTER_HONOURED else backoff
            return min(max(error.retry_after, least), DAY)
        # A target that has just taken a part is flaky, not down, and a backlog should keep moving.
        if may_hurry and self._target_is_up and error.unconfirmed < 1:
            return 0.05 * 4.0**earlier_failures
        return backoff

    def _in_safe_words(self, error: BaseException) -> str:
        """A server's or a library's error may quote the URL."""
        secrets = self._runtime.secrets()
        address = self._transport.target.address if self._transport else self._target
        words = Redactor(credentials_in(address)).text(secrets.redactor.text(explain(error)))
        return words[:_MAX_ERROR]
