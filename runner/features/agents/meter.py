"""`ctx.meter`: the budgets, as an agent's own process reaches them."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from runner.base.home import Home
from runner.features.agents import store
from runner.features.agents.budgets import Budgets
from runner.ledger.database import Ledger, Transaction
from runner.meter import Meter, Reservation, Usage
from runner.plugins.context import RunRequest


class LedgerMeter(Meter):
    def __init__(self, request: RunRequest) -> None:
        self._request = request
        self._budgets = Budgets(request.settings, request.job, request.run_id, request.clock)

    @property
    def limits(self) -> list[str]:
        settings = self._request.settings
        values = {
            "max_budget_usd": self._request.job.max_budget_usd,
            "daily_budget_usd": settings.daily_budget_usd,
            "monthly_budget_usd": settings.monthly_budget_usd,
        }
        of_its_home = settings.allowances.keys() - {"max_budget_usd"}
        return [name for name, value in values.items() if value is not None or name in of_its_home]

    def reserve(
        self, model: str, least: float | None, most: float | None, *, share: float = 1
    ) -> Reservation:
        def attempt() -> Reservation | None:
            with self._transaction() as tx:
                return self._budgets.reserve(tx, model, least, most, share)

        if not (reservation := attempt()):
            print("Waiting for other runs' replies, which hold the budget.", file=sys.stderr)
        while not reservation:  # The job's timeout bounds this wait.
            time.sleep(0.1)
            reservation = attempt()
        return reservation

    def settle(self, reservation: Reservation, usage: Usage, model: str | None = None) -> None:
        with self._transaction() as tx:
            store.settle(tx, reservation.id, usage, model)

    def release(self, reservation: Reservation) -> None:
        with self._transaction() as tx:
            store.release(tx, reservation.id)

    def abandon(self) -> None:
        with self._transaction() as tx:
            store.abandon(tx, self._request.run_id)

    @contextmanager
    def shared(self, name: str) -> Iterator[dict[str, Any]]:
        with self._transaction() as tx:
            yield (values := tx.memory(name))
            tx.remember(name, values)

    @contextmanager
    def _transaction(self) -> Iterator[Transaction]:
        with Ledger(Home(self._request.home)) as ledger, ledger.transaction() as tx:
            yield tx
