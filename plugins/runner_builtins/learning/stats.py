"""Whether the rules have helped. A change after a rule is evidence, not proof."""

import re
from collections import Counter
from datetime import datetime
from statistics import median
from typing import Any

from runner.api import Operator
from runner_builtins.learning.likeness import keywords
from runner_builtins.learning.memory import Lesson, Memory
from runner_builtins.learning.retrieval import retrievals
from runner_builtins.learning.runs import FAILURES, former_names, is_rehearsal

_RUNS_READ = 5000
_LEAK = re.compile(
    r"</?(tool_call|function_calls|invoke|think(ing)?|data)\b|\"(tool_calls|arguments)\"\s*:"
    r"|^\s*(as an ai\b|i('ll| will) now\b|let me (call|check|use|run)\b)",
    re.IGNORECASE | re.MULTILINE,
)


def stats(memory: Memory, operator: Operator) -> dict[str, Any]:
    runs = operator.history(statuses=("ok", *FAILURES), limit=_RUNS_READ)[::-1]
    runs = [run for run in runs if not is_rehearsal(run)]
    uses = Counter(each for record in retrievals(memory) for each in record["lessons"])
    lessons = [each for each in memory.lessons() if each.rule_since]
    names = _names_of_jobs(operator, {run["job"] for run in runs}, lessons)
    rules = []
    for lesson in lessons:
        if since := lesson.rule_since:
            own = [run for run in runs if not lesson.jobs or names[run["job"]] & {*lesson.jobs}]
            before = [run for run in own if _time(run["started_at"]) < since.timestamp()]
            periods = {
                "before": _measures(before),
                "after": _measures([r for r in own if r not in before]),
            }
            rules.append(
                {"id": lesson.id, "text": lesson.text, "retrieved": uses[lesson.id], **periods}
            )
    replies = [run for run in runs if run["usage"] and run["status"] == "ok"]
    leaks = [run["id"] for run in replies if _LEAK.search(operator.run(run["id"])["output"])]
    return {
        "rules": rules,
        "retrieved": dict(uses),
        "replies": len(replies),
        "leaked_in_runs": leaks,
    }


def _names_of_jobs(operator: Operator, jobs: set[str], rules: list[Lesson]) -> dict[str, set[str]]:
    """Former names are slow to look up, and matter only if a rule names a job that has no runs."""
    matters = any({*each.jobs} - jobs for each in rules)
    return {job: {job, *(former_names(operator, job) if matters else ())} for job in jobs}


def _measures(runs: list[dict[str, Any]]) -> dict[str, Any]:
    errors = Counter(
        (run["job"], frozenset(keywords(run["reason"] or "")))
        for run in runs
        if run["status"] != "ok"
    )
    first_pass = sum(run["status"] == "ok" and run["attempt"] == 1 for run in runs)
    seconds = [_time(run["finished_at"]) - _time(run["started_at"]) for run in runs]
    return {
        "runs": len(runs),
        "first_pass_success": round(first_pass / len(runs), 2) if runs else None,
        "repeated_errors": errors.total() - len(errors),
        "retries": sum(run["attempt"] - 1 for run in runs),
        "median_seconds": round(median(seconds), 1) if runs else None,
    }


def _time(moment: str) -> float:
    return datetime.fromisoformat(moment).timestamp()
