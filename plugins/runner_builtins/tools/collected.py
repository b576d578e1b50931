"""The collector `tool_calls`: an agent's read-only tools, called without a model."""

from typing import Annotated

import msgspec

from runner.api import Context, JobError, collector


class _Strict(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, frozen=True):
    pass


class Url(_Strict, frozen=True):
    url: str


class File(_Strict, frozen=True):
    path: str
    offset: int = 0


class Folder(_Strict, frozen=True):
    path: str = "."


class FetchUrl(_Strict, frozen=True, tag_field="tool", tag="fetch_url"):
    arguments: Url


class ReadFile(_Strict, frozen=True, tag_field="tool", tag="read_file"):
    arguments: File


class ListFiles(_Strict, frozen=True, tag_field="tool", tag="list_files"):
    arguments: Folder = Folder()


Calls = Annotated[list[FetchUrl | ReadFile | ListFiles], msgspec.Meta(min_length=1)]


@collector("tool_calls")
def tool_calls(ctx: Context, calls: Calls, may_fail: bool = False) -> str:
    """Fetches pages and reads files, within the limits of an agent's tools."""
    from runner_builtins.tools import files, web
    from runner_builtins.tools.calls import MAX_RESULT_BYTES, Unsuccessful, capped

    sections = []
    for call in msgspec.to_builtins(calls):
        name, arguments = call["tool"], call.get("arguments", {})
        heading = " ".join([name, *map(str, arguments.values())])
        tool = getattr(web if name == "fetch_url" else files, name)
        filled = {k: ctx.expand(v) if isinstance(v, str) else v for k, v in arguments.items()}
        try:
            result = tool(ctx, **filled)
        except (OSError, ValueError) as error:
            result = Unsuccessful(str(error) or repr(error))
        if isinstance(result, Unsuccessful) and not may_fail:
            raise JobError(f"{ctx.expand(heading)}: {' '.join(result.split())[:200]}")
        # The heading keeps its placeholders, or every day's text would count as changed.
        sections.append(f"## {heading}\n{capped(ctx.redact(result), MAX_RESULT_BYTES).strip()}")
    return "\n\n".join(sections)
