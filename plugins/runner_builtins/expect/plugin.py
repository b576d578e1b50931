"""Where `expect` meets a run: before it, in a model's instructions, and after it."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from runner.api import Catalog, Context, Job, JobError, Problem, did_you_mean, hookimpl
from runner_builtins.expect.field import EXPECT, expectations_of, schemas_of

if TYPE_CHECKING:
    from runner_builtins.expect.checks import Run
    from runner_builtins.expect.files import Snapshot

__all__ = ["EXPECT"]  # A field is registered by standing at the top of this module.

_WITHOUT_A_RECORD = ("claude", "codex", "hermes", "openclaw")
_files_before: "WeakKeyDictionary[Context, Snapshot]" = WeakKeyDictionary()


@hookimpl
def runner_check_job(job: Job, plugins: Catalog) -> Iterator[Problem]:
    for tool in filter(None, (each.tool for each in expectations_of(job))):
        if not job.agent:
            yield Problem("expect", '"tool" needs a job with a prompt')
        elif job.agent in _WITHOUT_A_RECORD:
            yield Problem("expect", f'"tool" needs a record of calls, and {job.agent} keeps none')
        elif job.agent == "builtin" and not job.queue:
            yield from _unavailable(job, plugins, tool)


def _unavailable(job: Job, plugins: Catalog, name: str) -> Iterator[Problem]:
    from runner_builtins.agents.fields import toolsets_of

    tools, enabled = plugins.offered("tool"), set(toolsets_of(job))
    if name in tools and tools[name].toolset not in enabled:
        yield Problem("expect", f'{name} needs "{tools[name].toolset}" in enabled_toolsets')
    # Only a running MCP server can say what its tools are called.
    elif name not in tools and enabled <= {each.toolset for each in tools.values()}:
        yield Problem("expect", f'unknown tool "{name}"{did_you_mean(name, tools)}')


@hookimpl(trylast=True)  # After the gates, whose commands may write files too.
def runner_admit(ctx: Context) -> None:
    for pattern in filter(None, (each.file for each in expectations_of(ctx.job))):
        from runner_builtins.expect.files import snapshot

        _files_before.setdefault(ctx, {}).update(snapshot(ctx, pattern))


@hookimpl
def runner_prompt(ctx: Context) -> Iterator[str]:
    for schema in schemas_of(ctx.job):
        shape = json.dumps(schema, ensure_ascii=False)
        yield f"Your report must be JSON alone, with no code block, and fit this schema: {shape}"


@hookimpl
def runner_verify(ctx: Context, output: str, check: "Run") -> None:
    for each in expectations_of(ctx.job):
        from runner_builtins.expect.checks import unmet

        if found := unmet(ctx, each, output, _files_before.get(ctx, {}), check):
            reason = "expected {}, but found {}".format(*found)
            # A model that is asked again cannot make up for a script that left no file.
            raise JobError(reason, "expectation", start_over=bool(each.file))
