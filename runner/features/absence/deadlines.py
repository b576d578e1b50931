"""By when a job must next have succeeded, or have had output."""

from collections.abc import Iterator
from typing import NamedTuple

from runner.base.times import format_duration
from runner.features.absence.plugin import OUTPUT_WITHIN, SUCCESS_WITHIN
from runner.ledger.jobs import JobRow
from runner.model.job import Job

SUCCESS, OUTPUT = "success", "output"
FIELDS = {SUCCESS: SUCCESS_WITHIN, OUTPUT: OUTPUT_WITHIN}


class Deadline(NamedTuple):
    of: str  # SUCCESS or OUTPUT
    since: float
    allowed: float

    @property
    def at(self) -> float:
        return self.since + self.allowed

    def in_words(self, now: float) -> str:
        waited, allowed = format_duration(now - self.since), format_duration(self.allowed)
        return f"no {self.of} for {waited}, and {FIELDS[self.of].name} is {allowed}"


def deadlines(row: JobRow, job: Job) -> Iterator[Deadline]:
    """The time that a job was paused, or did not exist yet, does not count against it."""
    for of, last in ((SUCCESS, row.succeeded_at), (OUTPUT, row.output_at)):
        if (allowed := FIELDS[of].of(job)) and (since := max(last or 0, row.active_since or 0)):
            yield Deadline(of, since, allowed)


def is_watched(job: Job) -> bool:
    return any(field.of(job) for field in FIELDS.values())
