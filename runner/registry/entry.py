"""One element of `jobs`, as it was read."""

from typing import Any

import msgspec

from runner.model.decisions import Limit
from runner.model.job import Job
from runner.model.problem import Problem


class Entry(msgspec.Struct):
    """`job` is None if it has an error."""

    place: str
    written: Any
    name: str | None
    job: Job | None
    problems: list[Problem]
    as_read: Job | None = None  # As much of the job as could be read, also if it is invalid.
    limits: list[Limit] = []
    digest: str = ""  # Of all that decides what was read. Empty if the time does too.
    paused_until: int | None = None  # Set while a pause that ends by itself lasts.

    @property
    def is_paused(self) -> bool:
        is_disabled = isinstance(self.written, dict) and self.written.get("enabled") is False
        return is_disabled or self.paused_until is not None
