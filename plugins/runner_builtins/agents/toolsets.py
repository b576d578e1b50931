"""Plugins' tools and MCP servers, as pydantic-ai toolsets. Every result is redacted and capped."""

import inspect
import json
import re
import shutil
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any, get_type_hints

from pydantic_ai import RunContext, Tool
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.toolsets import AbstractToolset, FunctionToolset, ToolsetTool, WrapperToolset

from runner.api import Context, JobError
from runner_builtins.agents import transcript
from runner_builtins.agents.fields import toolsets_of
from runner_builtins.agents.prompt import capped

MAX_RESULT_BYTES = 16_000


def toolsets_for(ctx: Context) -> list[AbstractToolset[Any]]:
    names, servers = toolsets_of(ctx.job), ctx.settings.fields.get("mcp_servers", {})
    tools = [
        _bound(ctx, each.function)
        for each in ctx.plugins.offered("tool").values()
        if each.toolset in names
    ]
    toolsets = [_mcp(ctx, name, servers[name]) for name in names if name in servers]
    return [_Guarded(each, ctx) for each in (FunctionToolset(tools), *toolsets)]


def _bound(ctx: Context, function: Any) -> Tool[Any]:
    """The function without its first parameter, which is ours to fill and not the model's."""
    bound: Any = wraps(function)(lambda **arguments: function(ctx, **arguments))
    bound.__signature__ = inspect.signature(partial(function, ctx))
    bound.__annotations__ = get_type_hints(function, include_extras=True)
    return Tool(bound, takes_ctx=False, sequential=True)


def _mcp(ctx: Context, name: str, server: dict[str, Any]) -> AbstractToolset[Any]:
    from fastmcp.client.transports import StdioTransport
    from pydantic_ai.mcp import MCPToolset

    if not shutil.which(server["command"], path=ctx.env["PATH"]):
        raise JobError(f'the MCP server "{name}" needs {server["command"]}, which was not found')
    command, *args = ctx.confine([server["command"], *server["args"]])
    env = ctx.env | {key: ctx.secrets.fill(value) for key, value in server["env"].items()}
    transport = StdioTransport(command, args, env, str(ctx.workdir), keep_alive=False)
    return MCPToolset(transport, init_timeout=30).prefixed(re.sub(r"\W", "_", name, flags=re.ASCII))


@dataclass
class _Guarded(WrapperToolset[Any]):
    context: Context

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> str:
        try:
            result = await super().call_tool(name, tool_args, ctx, tool)
        except Exception as error:  # The model may find another way.
            raise ToolFailed(self._safe(f"{name} failed", str(error) or repr(error))) from None
        return self._safe(
            name, result if isinstance(result, str) else json.dumps(result, default=str)
        )

    def _safe(self, heading: str, text: str) -> str:
        text = capped(self.context.redact(text), MAX_RESULT_BYTES)
        transcript.note(heading, text)
        return text
