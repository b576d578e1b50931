"""A registry once it has been checked: defaults applied, durations in seconds, names resolved."""

import zlib
from datetime import datetime
from typing import Any, Literal
from zoneinfo import ZoneInfo

import msgspec

from runner.schedules.forms import Schedule
from runner.times import DAY, HOUR, MINUTE, zone_named

LOCAL = "local"


class Gate(msgspec.Struct, frozen=True, omit_defaults=True):
    file: str | None = None
    equals: str | None = None
    max_age: float | None = None
    newer_than: str | None = None
    command: list[str] | None = None
    report: bool = False


class Job(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    timezone: str
    executor: str = ""
    params: dict[str, Any] = {}
    description: str = ""
    tags: tuple[str, ...] = ()
    enabled: bool = True
    meta: Any = None

    schedule: Schedule | None = None
    jitter: float = 0
    quiet_hours: tuple[int, int] | None = None  # Minutes after midnight: from, until.
    max_runs: int | None = None
    catch_up: Literal["latest", "all"] = "latest"
    max_late: float | None = None
    overlap: Literal["skip", "queue"] = "skip"

    queue: str | None = None
    timeout: float = HOUR
    retries: int = 0
    retry_delay: float = MINUTE
    workdir: str = "."
    env: dict[str, str] = {}
    secrets: tuple[str, ...] = ()

    no_agent: bool = False
    agent: str | None = None  # Set if, and only if, the job calls a model.
    prompt: str | None = None
    prompt_file: str | None = None
    max_budget_usd: float | None = None

    after: tuple[str, ...] = ()
    context_from: tuple[str, ...] = ()
    context_max_age: float | None = None
    require: tuple[Gate, ...] = ()
    only_if_changed: bool = False

    silence: Literal["strict", "loose", "never"] = "strict"
    save_to: str | None = None
    deliver: tuple[str, ...] = (LOCAL,)
    format: Literal["text", "markdown"] | None = None
    template: str | None = None
    mentions: tuple[str, ...] = ()
    alert: tuple[str, ...] = ()
    alert_is_borrowed: bool = False  # No alert target was named, so these are the job's chats.

    fields: dict[str, Any] = {}  # The values of fields that plugins declare.

    @property
    def zone(self) -> ZoneInfo:
        return zone_named(self.timezone)

    @property
    def budget_usd(self) -> float:
        return self.max_budget_usd or 1.0

    @property
    def start_offset(self) -> int:
        """This job's share of its jitter: stable, and in whole minutes because ticks are."""
        return zlib.crc32(self.name.encode()) % (int(self.jitter // MINUTE) + 1) * MINUTE

    def is_quiet(self, slot: int) -> bool:
        if not self.quiet_hours:
            return False
        start, end = self.quiet_hours
        wall = datetime.fromtimestamp(slot, self.zone)
        return (wall.hour * 60 + wall.minute - start) % 1440 < (end - start) % 1440


class Retention(msgspec.Struct, frozen=True):
    max_age: float = 30 * DAY
    max_mb: float = 1024


class Allowance(msgspec.Struct, frozen=True):
    usd: float
    limit: float


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    timezone: str = "UTC"
    path: str | None = None
    max_parallel: int = 8
    max_parallel_agents: int = 2
    daily_budget_usd: float | None = None
    monthly_budget_usd: float | None = None
    retention: Retention = Retention()
    disabled_plugins: tuple[str, ...] = ()
    alert: tuple[str, ...] = ()
    heartbeat_url: str | None = None
    send_timeout: float = 20
    send_gap: float | None = None
    channels: dict[str, tuple[str, ...]] = {}
    dependants: dict[str, list[str]] = {}  # For each job, those that come `after` it.
    secret_names: tuple[str, ...] = ()  # Every job's `secrets`: one job may print another's.
    target_variables: tuple[str, ...] = ()  # The `${NAME}`s, whose URLs may hold tokens.
    allowances: dict[str, Allowance] = {}  # For a guest run: its share of its home's budgets.
    fields: dict[str, Any] = {}

    @property
    def zone(self) -> ZoneInfo:
        return zone_named(self.timezone)


class Problem(msgspec.Struct, frozen=True):
    """A mistake in the registry. An error stops its job; a warning stops nothing."""

    field: str | None
    message: str
    severity: Literal["error", "warning"] = "error"
    place: str = ""
    job: str | None = None

    def __str__(self) -> str:
        where = f'{self.place} "{self.job}"' if self.job else self.place
        return ": ".join(filter(None, (where, self.field, self.message)))


def errors_in(problems: list[Problem]) -> list[Problem]:
    return [problem for problem in problems if problem.severity == "error"]
