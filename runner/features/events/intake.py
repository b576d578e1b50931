"""Storing one event that a program has sent."""

import json
import os
from contextlib import suppress
from typing import Any

from runner.base.disk import require_room
from runner.base.errors import RunnerError
from runner.engine.hooks import take_charge
from runner.engine.runtime import Runtime
from runner.features.events import store
from runner.ledger.jobs import JobState
from runner.model.decisions import MAX_EVENT_BYTES, Event

MAX_WAITING, MAX_WAITING_BYTES, MAX_KEY_LENGTH = 10_000, 256 << 20, 256


class Refusal(RunnerError):
    """The event was not stored. `status` is for a sender that speaks HTTP."""

    def __init__(self, status: int, cause: str) -> None:
        super().__init__(f"the event was not stored: {cause}")
        self.status = status


def data_in(body: bytes) -> Any:
    """A JSON object or list as such, and any other text as text."""
    if len(body) > MAX_EVENT_BYTES:
        raise Refusal(413, f"it is over {MAX_EVENT_BYTES >> 20} MiB")
    try:
        text = body.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refusal(415, "its data is not UTF-8 text") from None
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict | list):
            return value
    return text or None


def accept(runtime: Runtime, job: str, kind: str, key: str | None, data: Any) -> dict[str, Any]:
    """Returns when the event is on the disk. Without a key, it is like no other."""
    key = os.urandom(8).hex() if key is None else key
    if not 0 < len(key) <= MAX_KEY_LENGTH:
        raise Refusal(400, f"its key must have 1 to {MAX_KEY_LENGTH} characters")
    try:
        event = Event(job, kind, key, data)
    except (ValueError, RecursionError):
        cause = f"it is over {MAX_EVENT_BYTES >> 20} MiB as JSON, or nested too deeply"
        raise Refusal(413, cause) from None
    require_room(runtime.home)
    take_charge(runtime)
    with runtime.ledger.transaction() as tx:
        row = tx.jobs.named(job)
        if not row or not row.spec or row.state == JobState.REMOVED:
            raise Refusal(404, f'there is no valid job "{job}"')
        if not store.is_known(tx, row.id, kind, event.key):
            if row.state == JobState.PAUSED:
                raise Refusal(409, f'"{job}" is paused')
            _require_room_for(job, *store.waiting(tx, row.id))
        run_id = tx.runs.enter_event(row.id, event, runtime.clock.now(), None)
    return {"job": job, "key": event.key, "id": run_id, "duplicate": not run_id}


def _require_room_for(job: str, number: int, size: int) -> None:
    if number >= MAX_WAITING or size >= MAX_WAITING_BYTES:
        limits = f"{MAX_WAITING:,} or {MAX_WAITING_BYTES >> 20} MiB"
        raise Refusal(429, f'{number:,} events wait for "{job}", and the limit is {limits}')
