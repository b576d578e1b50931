"""How a replay differs from its past run."""

import difflib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from runner.engine.history import entry_of
from runner.engine.runtime import Runtime
from runner.features.replay.case import Case
from runner.features.replay.recording import CALLS, definition_of
from runner.model.job import Job
from runner.model.lifecycle import Status
from runner.model.run import Reason

_MAX_LINES_COMPARED = 5000  # Comparing takes the square of their number, at worst.


def compare(runtime: Runtime, job: Job, case: Case, run_id: int, scratch: Path) -> dict[str, Any]:
    """An element of `replay --json`."""
    logs, entry = runtime.ledger.runs.logs(run_id, 1), entry_of(runtime.ledger, run_id)
    assert entry
    then, now = _side(case.entry), _side(entry | {"output": logs.get("output", "")})
    before, today = case.recording.definition, definition_of(job, runtime.secrets().redactor)
    return {
        "run": case.run.id,
        "slot": case.entry["slot"],
        "same": now["status"] == then["status"] == Status.OK and now["output"] == then["output"],
        "then": then,
        "now": now,
        "diff": _diff(then["output"], now["output"]),
        "changed_fields": sorted(k for k in before | today if before.get(k) != today.get(k)),
        "unanswered_calls": _unanswered(logs.get(CALLS, "")),
        "written": sorted(str(each) for each in scratch.rglob("*") if each.is_file()),
    }


def _side(entry: dict[str, Any]) -> dict[str, Any]:
    side = {key: entry[key] for key in ("id", "status", "reason", "output")}
    if entry["reason_code"] == Reason.UNCHANGED:
        side["status"] = Status.OK
    usage = entry.get("usage") or {"model": None, "cost_usd": 0}
    return side | {"model": usage["model"], "cost_usd": usage["cost_usd"]}


def _diff(then: str, now: str) -> str:
    old, new = (text.split("\n") if text else [] for text in (then, now))
    if max(len(old), len(new)) > _MAX_LINES_COMPARED and old != new:
        return f"{len(old):,} lines then and {len(new):,} now are too many to compare."
    return "\n".join(difflib.unified_diff(old, new, "then", "now", lineterm=""))


def _unanswered(log: str) -> list[dict[str, Any]]:
    calls = []
    for line in log.split("\n"):
        with suppress(ValueError):
            if (call := json.loads(line)).get("unanswered"):
                calls.append({"tool": call["tool"], "arguments": call["arguments"]})
    return calls
