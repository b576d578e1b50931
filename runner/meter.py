"""Budgets. A worst case is reserved before each request, so concurrent runs cannot overspend."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from runner.errors import JobError
from runner.home import Home
from runner.ledger.database import Ledger
from runner.ledger.spending import Usage
from runner.registry.model import Allowance, Job, Settings
from runner.times import Clock


class Reservation(NamedTuple):
    id: int
    usd: float | None


class _Room(NamedTuple):
    usd: float
    usd_if_freed: float  # If the requests that other runs have under way cost nothing.
    limit: float
    name: str
    held_up: float = 0


class Meter:
    def __init__(self, home: Home, settings: Settings, job: Job, run_id: int, clock: Clock) -> None:
        self._home = home
        self._settings = settings
        self._job = job
        self._run_id = run_id
        self._clock = clock

    def reserve(
        self, model: str, least: float | None, most: float | None, *, share: float = 1
    ) -> Reservation:
        """As much of `most` dollars as fits, or a JobError if `least` does not. None is unpriced.

        `share` is how much of what is left may be taken beyond `least`.
        """
        attempt = partial(self._try_to_reserve, model, least, most, share)
        if not (reservation := attempt()):
            print("Waiting for other runs' replies, which hold the budget.", file=sys.stderr)
        while not reservation:
            time.sleep(0.1)
            reservation = attempt()
        return reservation

    def _try_to_reserve(
        self, model: str, least: float | None, most: float | None, share: float
    ) -> Reservation | None:
        """None if it is better to wait than to be refused, or cut short, because of other runs."""
        day = self._today()
        with self._ledger() as ledger:
            rooms, usd = list(self._rooms(ledger, day)), None
            tightest = min(rooms, key=lambda room: room.usd_if_freed)
            if tightest.usd_if_freed <= 0 or tightest.usd_if_freed < (least or 0):
                raise _refusal(tightest, least)
            if least is not None and most is not None:
                usd = min(
                    most, least + (tightest.usd_if_freed - least) * share, tightest.usd_if_freed
                )
                if any(usd > room.usd for room in rooms):
                    return None
            job_id = ledger.runs.get(self._run_id).job_id
            return Reservation(ledger.spending.reserve(self._run_id, job_id, model, day, usd), usd)

    def set_aside(self, ledger: Ledger, *, may_wait: bool) -> dict[str, Allowance] | None:
        """Reserves all that a run may spend on another host. Needs a transaction.

        None if it is better to wait for other runs.
        """
        day = self._today()
        rooms = list(self._rooms(ledger, day))
        usd = max(0, min(room.usd for room in rooms))
        if may_wait and usd < min(room.usd_if_freed for room in rooms):
            return None
        job_id, label = ledger.runs.get(self._run_id).job_id, f"queue:{self._job.queue}"
        ledger.spending.reserve(self._run_id, job_id, label, day, usd)
        return {room.name: Allowance(room.usd, room.limit) for room in rooms}

    def settle(self, reservation: Reservation, usage: Usage, model: str | None = None) -> None:
        with self._ledger() as ledger:
            ledger.spending.settle(reservation.id, usage, model)

    def release(self, reservation: Reservation) -> None:
        """For a request that was refused, and so cost nothing."""
        with self._ledger() as ledger:
            ledger.spending.release(reservation.id)

    def abandon(self) -> None:
        """For a request that got no answer. Its worst case stays on the books."""
        with self._ledger() as ledger:
            ledger.spending.abandon(self._run_id)

    @contextmanager
    def shared(self, name: str) -> Iterator[dict[str, Any]]:
        """JSON values that all runs share, locked for the length of the block."""
        with self._ledger() as ledger:
            yield (values := ledger.memory(name))
            ledger.remember(name, values)

    @contextmanager
    def _ledger(self) -> Iterator[Ledger]:
        with Ledger(self._home) as ledger, ledger.transaction():
            yield ledger

    def _today(self) -> str:
        return datetime.fromtimestamp(self._clock.now(), self._settings.zone).date().isoformat()

    def _rooms(self, ledger: Ledger, day: str) -> Iterator[_Room]:
        spent, limit = ledger.spending.of_run(self._run_id), self._job.budget_usd
        own = {"max_budget_usd": Allowance(limit, limit)} | self._settings.allowances
        for name, each in own.items():
            yield _Room(each.usd - spent, each.usd - spent, each.limit, name)
        for name, shared_limit, days in (
            ("daily_budget_usd", self._settings.daily_budget_usd, (day, day)),
            (
                "monthly_budget_usd",
                self._settings.monthly_budget_usd,
                (f"{day[:8]}01", f"{day[:8]}31"),
            ),
        ):
            if shared_limit is not None:
                taken, reserved = ledger.spending.between(*days)
                left, held_up = shared_limit - taken, ledger.spending.held_up(*days)
                yield _Room(left, left + reserved - held_up, shared_limit, name, held_up)


def _refusal(room: _Room, least: float | None) -> JobError:
    left = f"${max(0, room.usd_if_freed):.4f} of {room.name} (${room.limit:g}) is left"
    needed = f", and the next request could cost ${least:.4f}" if least else ""
    if room.held_up:
        needed += f"; ${room.held_up:.2f} is set aside for runs that their queue holds up"
    shared_cause = (
        None if room.name == "max_budget_usd" else f"The {room.name.split('_')[0]} budget"
    )
    return JobError(left + needed, "budget", shared_cause=shared_cause, permanent=True)
