"""Plugins' tools and MCP servers, as pydantic-ai toolsets. Each call is redacted and recorded."""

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
from runner_builtins.tools import calls
from runner_builtins.tools.calls import MAX_RESULT_BYTES, Call, Record, Unsuccessful, capped
from runner_builtins.tools.files import stays_in_scratch


def toolsets_for(ctx: Context) -> list[AbstractToolset[Any]]:
    names, servers = toolsets_of(ctx.job, ctx.event), ctx.settings.fields.get("mcp_servers", {})
    tools = [
        _bound(ctx, each.function)
        for each in ctx.plugins.offered("tool").values()
        if each.toolset in names
    ]
    toolsets = [_mcp(ctx, name, servers[name]) for name in names if name in servers]
    record = Record(ctx.scratch.answers) if ctx.scratch.answers.exists() else None
    ctx.scratch.calls.touch()
    return [_Guarded(each, ctx, record) for each in (FunctionToolset(tools), *toolsets)]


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
    record: Record | None

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> str:
        arguments = self._redacted(json.loads(json.dumps(tool_args, default=str)))
        has_raised = False
        if self.record and not stays_in_scratch(self.context, name, tool_args):
            call = self.record.answer(name, arguments)
        else:
            try:
                result = await super().call_tool(name, tool_args, ctx, tool)
            except Exception as error:  # The model may find another way.
                result, has_raised = Unsuccessful(str(error) or repr(error)), True
            text = result if isinstance(result, str) else json.dumps(result, default=str)
            text = capped(self.context.redact(text), MAX_RESULT_BYTES)
            call = Call(name, arguments, text, failed=isinstance(result, Unsuccessful))
        calls.note(self.context, call)
        transcript.note(f"{name} failed" if has_raised else name, call.result)
        if has_raised:
            raise ToolFailed(call.result)
        return call.result

    def _redacted(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._redacted(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(self._redacted, value))
        return self.context.redact(value) if isinstance(value, str) else value
