"""Budgets. A worst case is reserved before each request, so concurrent runs cannot overspend."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

import msgspec

from runner.base.errors import JobError
from runner.base.times import Clock
from runner.features.agents import store
from runner.features.agents.reasons import AgentReason
from runner.ledger.database import Transaction
from runner.meter import Reservation
from runner.model.job import Job
from runner.model.settings import Settings


class Allowance(msgspec.Struct, frozen=True):
    """What a run on another host may spend of one of its home's budgets."""

    usd: float
    limit: float


class _Budget(NamedTuple):
    name: str
    limit: float
    left: float
    left_if_freed: float  # If the requests that other runs have under way cost nothing.
    held_up: float = 0


class Budgets:
    """All the budgets that one run is under."""

    def __init__(self, settings: Settings, job: Job, run_id: int, clock: Clock) -> None:
        self._settings = settings
        self._job = job
        self._run_id = run_id
        self._clock = clock

    def reserve(
        self, tx: Transaction, model: str, least: float | None, most: float | None, share: float
    ) -> Reservation | None:
        """None if it is better to wait than to be refused, or cut short, because of other runs."""
        day = self._today()
        budgets, usd = list(self._budgets(tx, day)), None
        tightest = min(budgets, key=lambda budget: budget.left_if_freed)
        left = tightest.left_if_freed
        if left <= 0 or left < (least or 0):
            raise _refusal(tightest, least)
        if least is not None and most is not None:
            usd = min(most, least + (left - least) * share, left)
            if any(usd > budget.left for budget in budgets):
                return None
        return Reservation(store.reserve(tx, self._run_id, model, day, usd), usd)

    def reserve_all(self, tx: Transaction, *, may_wait: bool) -> dict[str, Allowance] | None:
        """Reserves all that the run may spend on another host. None if it had better wait."""
        day = self._today()
        budgets = list(self._budgets(tx, day))
        usd = max(0, min(budget.left for budget in budgets))
        if may_wait and usd < min(budget.left_if_freed for budget in budgets):
            return None
        store.reserve(tx, self._run_id, f"queue:{self._job.queue}", day, usd)
        return {budget.name: Allowance(budget.left, budget.limit) for budget in budgets}

    def _today(self) -> str:
        return datetime.fromtimestamp(self._clock.now(), self._settings.zone).date().isoformat()

    def _budgets(self, tx: Transaction, day: str) -> Iterator[_Budget]:
        settings, spent, limit = (
            self._settings,
            store.of_run(tx, self._run_id),
            self._job.budget_usd,
        )
        from_its_home = msgspec.convert(settings.allowances, dict[str, Allowance])
        for name, each in ({"max_budget_usd": Allowance(limit, limit)} | from_its_home).items():
            yield _Budget(name, each.limit, each.usd - spent, each.usd - spent)
        month = f"{day[:8]}01", f"{day[:8]}31"
        for name, shared_limit, days in (
            ("daily_budget_usd", settings.daily_budget_usd, (day, day)),
            ("monthly_budget_usd", settings.monthly_budget_usd, month),
        ):
            if shared_limit is not None:
                taken, reserved = store.between(tx, *days)
                left, held_up = shared_limit - taken, store.held_up(tx, *days)
                yield _Budget(name, shared_limit, left, left + reserved - held_up, held_up)


def _refusal(budget: _Budget, least: float | None) -> JobError:
    message = f"${max(0, budget.left_if_freed):.4f} of {budget.name} (${budget.limit:g}) is left"
    if least:
        message += f", and the next request could cost ${least:.4f}"
    if budget.held_up:
        message += f"; ${budget.held_up:.2f} is set aside for runs that their queue holds up"
    is_shared = budget.name != "max_budget_usd"
    shared_cause = f"The {budget.name.split('_')[0]} budget" if is_shared else None
    return JobError(message, AgentReason.BUDGET, shared_cause=shared_cause, permanent=True)
