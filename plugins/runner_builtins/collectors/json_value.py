"""`json`: a value in a JSON document that changes, or crosses a threshold."""

from typing import Annotated

from msgspec import Meta

from runner.api import Context, Job, Problem, collector, hookimpl


@collector("json")
def json_value(
    ctx: Context,
    url: str,
    path: str,
    above: float | None = None,
    below: float | None = None,
    timeout: Annotated[float, Meta(gt=0)] = 20,
    headers: dict[str, str] | None = None,
) -> str:
    """Reports when a value in a JSON document changes or crosses a threshold.

    url: The document.
    path: A JMESPath expression for the value.
    above: Report when the value rises above this.
    below: Report when the value falls below this.
    timeout: The seconds to wait for an answer.
    headers: Request headers; ${NAME} comes from the job's secrets.
    """
    from runner_builtins.collectors.json_watch import watch

    return watch(ctx, url, path, above, below, timeout, headers or {})


@hookimpl
def runner_check_job(job: Job) -> list[Problem]:
    if job.fields.get("collector") != "json":
        return []
    from runner_builtins.collectors.checks import json_problems

    return json_problems(job.params)
