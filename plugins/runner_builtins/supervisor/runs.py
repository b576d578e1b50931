"""A job's runs, without rehearsals and without runs that made up for an old slot."""

from collections.abc import Sequence
from typing import Any

from runner.api import Operator


def real_runs(
    operator: Operator, job: str, statuses: Sequence[str], *, limit: int | None, after_id: int = 0
) -> list[dict[str, Any]]:
    """Newest first. It reads further back only if those left out fill the newest places."""
    asked = limit
    while True:
        runs = operator.history(job, statuses=statuses, after_id=after_id, limit=asked)
        real = [run for run in runs if not (run["rehearsal"] or run["past"])]
        if not (limit and asked) or len(real) >= limit or len(runs) < asked:
            return real[:limit]
        asked *= 10
