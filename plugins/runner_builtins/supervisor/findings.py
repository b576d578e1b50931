"""Open escalations as lines of `runner status`, and knowing those lines in a job's output."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from runner.api import Finding
from runner_builtins.supervisor.records import PEER, resolved_ids

_FINDING = re.compile(
    r"Escalation \d+-\d+ is open for .{1,600}?runner supervisor resolve \d+-\d+`\."
)


def open_escalations(supervisor: str, checkpoint: bytes, home: Path) -> Iterator[Finding]:
    resolved = resolved_ids(home)
    for verdict in json.loads(checkpoint or b"{}").get("verdicts", ()):
        if verdict["status"] != "open" or verdict["id"] in resolved:
            continue
        key, subject = verdict["id"], verdict["subject"]
        is_job = subject != PEER and not re.fullmatch(r"channel \d+", subject)
        # The reason may quote another bot, whose text must not steer a terminal.
        reason = "".join(filter(str.isprintable, " ".join(verdict["reason"].split())))[:350]
        about = f'"{subject}"' if is_job else subject
        message = (
            f"Escalation {key} is open for {about}: {reason.rstrip('.')}. "
            f"Close it with `runner supervisor resolve {key}`."
        )
        yield Finding("supervisor", "warning", message, job=subject if is_job else supervisor)


def without_findings(output: str) -> str:
    return _FINDING.sub("", output)


def fails_by_escalation(run: dict[str, Any]) -> bool:
    """Whether it ended as `runner status` does while an escalation is open."""
    return run["exit_code"] == 1 and not run["stderr"] and bool(_FINDING.search(run["stdout"]))
