"""What agents do about a job's `expect`. That plugin is imported only for a job that has it."""

import re
from collections.abc import Iterator
from typing import Any

from runner.api import Catalog, Context, Job, Problem, did_you_mean

_SILENCE = r"(?i)[\W_]*+(NO[_ -]?REPLY|HEARTBEAT[_ ]OK|SILENT)[\W_]*+"
_WITHOUT_A_RECORD = ("claude", "codex", "hermes", "openclaw")


def as_expected(ctx: Context, reply: str) -> str:
    if not _expected(ctx.job, "schema"):
        return reply
    from runner_builtins.expect.shape import without_fence

    return without_fence(reply)


def repair_request(ctx: Context, reply: str) -> str | None:
    for schema in () if re.fullmatch(_SILENCE, reply) else _expected(ctx.job, "schema"):
        from runner_builtins.expect.shape import flaw_in

        if flaw := flaw_in(reply, schema):
            return f"The check of your reply found {flaw}. Reply with the corrected JSON alone."
    return None


def unreachable_tools(job: Job, plugins: Catalog, toolsets: list[str]) -> Iterator[Problem]:
    tools = plugins.offered("tool")
    for name in _expected(job, "tool"):
        if job.agent in _WITHOUT_A_RECORD:
            yield Problem("expect", f'"tool" needs a record of calls, and {job.agent} keeps none')
        elif job.agent != "builtin" or job.queue:
            continue
        elif name in tools and tools[name].toolset not in toolsets:
            yield Problem("expect", f'{name} needs "{tools[name].toolset}" in enabled_toolsets')
        # Only a running MCP server can say what its tools are called.
        elif name not in tools and {*toolsets} <= {each.toolset for each in tools.values()}:
            yield Problem("expect", f'unknown tool "{name}"{did_you_mean(name, tools)}')


def _expected(job: Job, kind: str) -> list[Any]:
    if "expect.expect" not in job.fields:
        return []
    from runner_builtins.expect.field import expectations_of

    values = (getattr(each, kind) for each in expectations_of(job))
    return [value for value in values if value is not None]
