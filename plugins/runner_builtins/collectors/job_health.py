"""`job_health`: the home's own troubles, as a digest."""

import json
import subprocess
import sys
from collections import Counter
from typing import Any

from runner.api import Context, collector


@collector("job_health")
def job_health(ctx: Context, report: bool = False) -> str:
    """Lists invalid and failing jobs, and undelivered messages."""
    jobs, lines = _ask(ctx, "list"), []
    for job in jobs:
        last = job["last_run"] or {}
        if job["state"] == "invalid":
            lines.append(f"invalid: {job['problems'][0]}")
        elif job["state"] == "active" and last.get("status") in (
            "failed",
            "timeout",
            "interrupted",
        ):
            lines.append(f"{last['status']}: {job['name']}: {last['reason']}")
    stuck = Counter(
        (each["status"], each["target"]) for each in _ask(ctx, "outbox") if each["error"]
    )
    lines += [f"{status}: {number} for {target}" for (status, target), number in stuck.items()]
    return "\n".join(lines) or (f"All {len(jobs)} jobs are well." if report else "")


def _ask(ctx: Context, command: str) -> Any:
    argv = [sys.executable, "-P", "-m", "runner", "--home", str(ctx.home), command, "--json"]
    return json.loads(subprocess.run(argv, stdout=subprocess.PIPE, check=True).stdout)
