"""The ways in which a run may end, as `after_on` names them."""

from typing import Any, NamedTuple

from runner.model.lifecycle import FAILURES, Status
from runner.model.run import Reason

ENDINGS = ("output", "success", "failure", "end")


class Ending(NamedTuple):
    job: str
    run: int
    status: str
    reason: str | None
    reason_code: str | None
    has_output: bool

    @classmethod
    def of_entry(cls, entry: dict[str, Any]) -> "Ending":
        status, reason, code = entry["status"], entry["reason"], entry["reason_code"]
        has_output = status == Status.OK and not entry["silent"]
        return cls(entry["job"], entry["id"], status, reason, code, has_output)

    def is_a(self, ending: str) -> bool:
        succeeded = self.status == Status.OK or self.reason_code == Reason.UNCHANGED
        failed = self.status in FAILURES
        ended = succeeded or failed or self.status == Status.CANCELLED
        ways = {"output": self.has_output, "success": succeeded, "failure": failed, "end": ended}
        return ways[ending]

    def as_data(self) -> dict[str, Any]:
        return {"job": self.job, "run": self.run, "status": self.status, "reason": self.reason}
