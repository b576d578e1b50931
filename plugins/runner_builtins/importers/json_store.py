"""The JSON files of Hermes and OpenClaw, which have the same name and outline."""

import json
import re
from contextlib import suppress
from functools import cache
from typing import Any

from runner.api import RunnerError, Source

_OPENCLAW_KEYS = {
    "payload",
    "delivery",
    "sessionTarget",
    "jobId",
    "agentId",
    "createdAtMs",
    "wakeMode",
}
_HERMES_KEYS = {
    "prompt",
    "script",
    "skill",
    "skills",
    "deliver",
    "no_agent",
    "next_run_at",
    "repeat",
}


@cache
def parse(source: Source) -> Any:
    try:
        with suppress(ValueError):
            return json.loads(source.text)  # A thousand times faster, where it suffices.
        import json5

        return json5.loads(source.text)
    except RecursionError:
        raise RunnerError(f"{source} is nested too deeply") from None
    except ValueError as error:
        place = re.sub(
            r"<string>:(\d+) (.*) at column (\d+)", r"line \1, column \3: \2", str(error)
        )
        raise RunnerError(f"{source}, {place}") from None


def jobs_in(source: Source) -> list[Any]:
    document = parse(source)
    jobs = document.get("jobs", document) if isinstance(document, dict) else document
    if isinstance(jobs, dict) and all(isinstance(job, dict) for job in jobs.values()):
        return [{"id": key, **job} for key, job in jobs.items()]
    if not isinstance(jobs, list):
        raise RunnerError(f'{source} has no list of "jobs"')
    return jobs


def format_of(source: Source) -> str | None:
    document = parse(source)
    if isinstance(document, dict) and "schedules" in document:
        return None
    jobs = [job for job in jobs_in(source) if isinstance(job, dict)]
    keys = {key for job in jobs for key in job}
    if keys & _OPENCLAW_KEYS:
        return "openclaw"
    if keys & _HERMES_KEYS or not jobs:
        return "hermes"
    return "openclaw" if keys & {"schedule", "message", "command"} else None
