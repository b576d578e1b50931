"""What validation and the health checks report."""

from typing import Literal

import msgspec


class Problem(msgspec.Struct, frozen=True):
    """A mistake in the registry. An error stops its job; a warning stops nothing."""

    field: str | None
    message: str
    severity: Literal["error", "warning"] = "error"
    place: str = ""
    job: str | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.message, str) and isinstance(self.field, str | None)):
            raise TypeError("a problem's field and message must be text")

    def __str__(self) -> str:
        where = f'{self.place} "{self.job}"' if self.job else self.place
        return ": ".join(filter(None, (where, self.field, self.message)))


def errors_in(problems: list[Problem]) -> list[Problem]:
    return [problem for problem in problems if problem.severity == "error"]


class Finding(msgspec.Struct):
    """A line of `doctor` or of `status`."""

    check: str
    status: Literal["ok", "note", "warning", "error"]
    message: str
    job: str | None = None  # A warning or an error then counts against this job's health.

    def __post_init__(self) -> None:
        texts = (self.check, self.status, self.message, self.job or "")
        if not all(isinstance(each, str) for each in texts):
            raise TypeError("a finding's check, status, message and job must be text")
