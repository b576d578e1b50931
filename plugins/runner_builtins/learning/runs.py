"""Which runs bear on a lesson: real ones, not rehearsals, under any name that the job has had."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from runner.api import Operator, RunnerError

FAILURES = ("failed", "timeout")


def is_rehearsal(run: dict[str, Any]) -> bool:
    # A worker's ledger marks every run for another home as a rehearsal, though its work is real.
    return bool(run["rehearsal"]) and run["trigger"] != "guest"


def is_rehearsing(operator: Operator, run_id: int) -> bool:
    with suppress(RunnerError):  # The run may be another home's.
        return is_rehearsal(operator.run(run_id))
    return False


def former_names(operator: Operator, job: str) -> list[str]:
    """Lessons name their jobs as they were called then."""
    with suppress(RunnerError):  # The registry is broken, or the job is gone or another home's.
        return list(operator.show(job)["facts"].get("formerly", {}).get("names", ()))
    return []


def real_runs(
    operator: Operator, job: str, statuses: Sequence[str], limit: int
) -> list[dict[str, Any]]:
    """Newest first. It reads further back only if rehearsals fill the newest places."""
    asked = limit
    while True:
        runs = operator.history(job, statuses=statuses, limit=asked)
        real = [run for run in runs if not is_rehearsal(run)]
        if len(real) >= limit or len(runs) < asked:
            return real[:limit]
        asked *= 10
