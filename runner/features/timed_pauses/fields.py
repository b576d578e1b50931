"""Pausing the jobs whose pause has not ended."""

import math
from collections.abc import Callable

from msgspec.structs import replace

from runner.base.times import MINUTE, parse_instant
from runner.features.timed_pauses.plugin import PAUSED_UNTIL
from runner.plugins.fields import JobField
from runner.registry.entry import Entry
from runner.registry.hooks import RegistryHooks, Written


class TimedPauses(RegistryHooks):
    def apply_time(self, entries: list[Entry], now: float) -> list[int]:
        ends = []
        for entry in entries:
            job = entry.as_read
            if job and job.enabled and entry.name and (until := PAUSED_UNTIL.of(job)):
                # A job starts at a whole minute, and none of that may lie in the pause.
                ends.append(end := math.ceil(parse_instant(until, job.zone) / MINUTE) * MINUTE)
                if now < end:
                    entry.paused_until, entry.digest = end, ""
                    entry.as_read = replace(job, enabled=False)
                    entry.job = entry.job and entry.as_read
        return ends

    def enabled_set(
        self, job: Written, defaults: Written, is_in_force: Callable[[JobField], bool]
    ) -> None:
        """Pausing for good and resuming both replace a timed pause."""
        name = PAUSED_UNTIL.name
        if name in defaults | job and is_in_force(PAUSED_UNTIL):
            job.pop(name, None)
            if name in defaults:
                job[name] = False
