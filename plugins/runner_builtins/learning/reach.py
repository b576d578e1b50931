"""Which jobs have a memory."""

import json
import shlex
from typing import Any

from runner.api import Operator, RunnerError
from runner_builtins.learning.notes import read_text


def clean_rooms(operator: Operator) -> set[str]:
    return {name for name, fields in _jobs(operator).items() if fields.get("memory") is False}


def advice(operator: Operator) -> list[str]:
    """How to bring the rules to the agent jobs that leave `memory` unset, if there are any."""
    try:
        jobs = _jobs(operator)
    except RunnerError:  # A broken registry is no reason to lose a lesson.
        return []
    names = [
        name
        for name, fields in jobs.items()
        if (fields.get("prompt") or fields.get("prompt_file"))
        and not fields.get("no_agent")
        and "memory" not in fields
    ]
    said = (
        'These agent jobs do not set "memory", so they get no rules or lessons until they have '
        "failed. To turn it on, run:"
    )
    return [said, *(f"  runner edit {shlex.quote(name)} --memory" for name in names)] * bool(names)


def _jobs(operator: Operator) -> dict[str, dict[str, Any]]:
    """Each valid job's fields. `show` leaves out the defaults, so this reads the registry."""
    valid = {job["name"] for job in operator.jobs() if job["executor"] is not None}
    registry = json.loads(read_text(operator.home / "registry.json"))
    jobs = (_given(registry.get("defaults")) | _given(job) for job in registry["jobs"])
    return {name: job for job in jobs if (name := str(job.get("name")).strip()) in valid}


def _given(fields: object) -> dict[str, Any]:
    items = fields.items() if isinstance(fields, dict) else ()
    return {name: value for name, value in items if value is not None}
