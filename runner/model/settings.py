"""The registry's settings once they have been checked, with a few facts about all of its jobs."""

from typing import Any
from zoneinfo import ZoneInfo

import msgspec

from runner.base.times import DAY, zone_named


class Retention(msgspec.Struct, frozen=True):
    max_age: float = 30 * DAY
    max_mb: float = 1024


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    timezone: str = "UTC"
    path: str | None = None
    max_parallel: int = 8
    retention: Retention = Retention()
    disabled_plugins: tuple[str, ...] = ()
    send_timeout: float = 20
    send_gap: float | None = None
    channels: dict[str, tuple[str, ...]] = {}
    secret_names: tuple[str, ...] = ()  # Every job's `secrets`, as one job may print another's.
    target_variables: tuple[str, ...] = ()  # The `${NAME}`s, whose URLs may hold tokens.
    fields: dict[str, Any] = {}  # The values of the settings that plugins declare.

    # Features declare and read the rest, as with a Job.
    max_parallel_agents: int = 2
    daily_budget_usd: float | None = None
    monthly_budget_usd: float | None = None
    allowances: dict[str, Any] = {}  # For a run of another home: its share of that home's budgets.
    alert: tuple[str, ...] = ()
    heartbeat_url: str | None = None
    dependants: dict[str, list[str]] = {}  # For each job, those that come `after` it.

    @property
    def zone(self) -> ZoneInfo:
        return zone_named(self.timezone)
