"""The collector `tool_calls`: an agent's read-only tools, called without a model."""

from typing import Any, Literal

import msgspec

from runner.api import Context, JobError, collector


class ToolCall(msgspec.Struct, forbid_unknown_fields=True):
    tool: Literal["fetch_url", "read_file", "list_files"]
    arguments: dict[str, Any] = {}


@collector("tool_calls")
def tool_calls(ctx: Context, calls: list[ToolCall], may_fail: bool = False) -> str:
    """Fetches pages and reads files, within the limits of an agent's tools."""
    from runner_builtins.tools import files, web
    from runner_builtins.tools.calls import MAX_RESULT_BYTES, Unsuccessful, capped

    sections = []
    for call in calls:
        heading = " ".join([call.tool, *map(str, call.arguments.values())])
        tool = getattr(web if call.tool == "fetch_url" else files, call.tool)
        filled = {k: ctx.expand(v) if isinstance(v, str) else v for k, v in call.arguments.items()}
        try:
            result = tool(ctx, **filled)
        except (OSError, ValueError) as error:
            result = Unsuccessful(str(error) or repr(error))
        if isinstance(result, Unsuccessful) and not may_fail:
            raise JobError(f"{ctx.expand(heading)}: {' '.join(result.split())[:200]}")
        # The heading keeps its placeholders, or every day's text would count as changed.
        sections.append(f"## {heading}\n{capped(ctx.redact(result), MAX_RESULT_BYTES).strip()}")
    return "\n\n".join(sections)
