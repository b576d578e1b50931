"""Where `expect` meets a run: before it, in a model's instructions, and after it."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from runner.api import Context, Job, JobError, Problem, hookimpl
from runner_builtins.expect.field import EXPECT, expectations_of

if TYPE_CHECKING:
    from runner_builtins.expect.checks import Run
    from runner_builtins.expect.files import Snapshot

__all__ = ["EXPECT"]  # A field is registered by standing at the top of this module.

_files_before: "WeakKeyDictionary[Context, Snapshot]" = WeakKeyDictionary()


@hookimpl
def runner_check_job(job: Job) -> Iterator[Problem]:
    for each in expectations_of(job):
        if each.tool and not job.agent:
            yield Problem("expect", '"tool" needs a job with a prompt')
        if each.file and each.file == job.save_to:
            yield Problem("expect", '"save_to" is written after the checks; check the output')


@hookimpl(trylast=True)  # After the gates, whose commands may write files too.
def runner_admit(ctx: Context) -> None:
    for pattern in filter(None, (each.file for each in expectations_of(ctx.job))):
        from runner_builtins.expect.files import snapshot

        _files_before.setdefault(ctx, {}).update(snapshot(ctx, pattern))


@hookimpl
def runner_prompt(ctx: Context) -> Iterator[str]:
    for schema in filter(None, (each.schema for each in expectations_of(ctx.job))):
        shape = json.dumps(schema, ensure_ascii=False)
        yield f"Your report must be JSON alone, with no code block, and fit this schema: {shape}"


@hookimpl
def runner_verify(ctx: Context, output: str, check: "Run") -> None:
    for each in expectations_of(ctx.job):
        from runner_builtins.expect.checks import unmet

        if found := unmet(ctx, each, output, _files_before.get(ctx, {}), check):
            reason = "expected {}, but found {}".format(*found)
            # Asking a model that has no tools again cannot make up for a missing file.
            is_the_scripts = bool(each.file) and not ctx.job.fields.get("enabled_toolsets")
            raise JobError(reason, "expectation", start_over=is_the_scripts)
