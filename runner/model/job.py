"""A job once it has been checked: defaults applied, durations in seconds, names resolved."""

import zlib
from typing import Any, Literal
from zoneinfo import ZoneInfo

import msgspec

from runner.base.times import HOUR, MINUTE, is_within, zone_named
from runner.schedules.forms import Schedule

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

    timeout: float = HOUR
    retries: int = 0
    retry_delay: float = MINUTE
    workdir: str = "."
    env: dict[str, str] = {}
    secrets: tuple[str, ...] = ()

    silence: Literal["strict", "loose", "never"] = "strict"
    save_to: str | None = None
    deliver: tuple[str, ...] = (LOCAL,)
    format: Literal["text", "markdown"] | None = None
    template: str | None = None
    mentions: tuple[str, ...] = ()

    fields: dict[str, Any] = {}  # The values of the fields that plugins declare, as JSON values.

    # Features declare and read the rest, and the kernel only stores them. They are attributes
    # because `runner.api` offers them as such. A new feature keeps its values in `fields`.
    queue: str | None = None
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
    alert: tuple[str, ...] = ()
    alert_is_borrowed: bool = False  # No alert target was named, so these are the job's chats.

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
        return bool(self.quiet_hours and is_within(self.quiet_hours, slot, self.zone))
