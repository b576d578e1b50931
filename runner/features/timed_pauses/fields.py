"""When each pause ends."""

import math
from collections.abc import Iterator

from runner.base.times import MINUTE, parse_instant
from runner.features.timed_pauses.plugin import PAUSED_UNTIL
from runner.model.job import Job
from runner.registry.hooks import RegistryHooks


class TimedPauses(RegistryHooks):
    pause_fields = (PAUSED_UNTIL,)

    def pause_ends(self, jobs: list[Job]) -> Iterator[tuple[str, int]]:
        for job in jobs:
            if until := PAUSED_UNTIL.of(job):
                # A job starts at a whole minute, and none of that may lie in the pause.
                yield job.name, math.ceil(parse_instant(until, job.zone) / MINUTE) * MINUTE
