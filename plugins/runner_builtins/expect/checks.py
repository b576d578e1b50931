"""Applying one check. An unmet one gives what was expected, and what was found."""

import re
import shlex
from collections.abc import Callable

from runner.api import Command, Context, without_terminal_codes
from runner_builtins.expect.field import Expectation
from runner_builtins.expect.files import Snapshot, flaw_in_file

Unmet = tuple[str, str] | None
Run = Callable[[Command], str | None]
_QUOTED = 120


def unmet(ctx: Context, check: Expectation, output: str, before: Snapshot, run: Run) -> Unmet:
    if check.tool:
        return _in_tool_calls(ctx, check.tool)
    if not (check.file or check.command):
        return _in_output(check, output) if output else None
    if "RUNNER_REPLAY" in ctx.env:  # The rest look at the real files, which a replay leaves alone.
        return None
    if check.command:
        return _by_command(ctx, check.command, output, run)
    assert check.file
    least = 1 if check.min_bytes is None else check.min_bytes
    flaw = flaw_in_file(ctx, check.file, least, before)
    size = f" with at least {least:,} bytes" if least > 1 else ""
    return (f"this run to write {ctx.expand(check.file)}{size}", flaw) if flaw else None


def _in_output(check: Expectation, output: str) -> Unmet:
    text = without_terminal_codes(output).replace("\r\n", "\n")
    if check.matches and not re.search(check.matches, text, re.MULTILINE):
        return f'output that matches "{check.matches}"', f'"{_short(text)}"'
    if check.lacks and (found := re.search(check.lacks, text, re.MULTILINE)):
        start = max(text.rfind("\n", 0, found.start()) + 1, found.start() - _QUOTED // 3)
        line = text[start:].partition("\n")[0]
        return f'output without "{check.lacks}"', f'"{_short(line)}"'
    if check.schema is not None:
        from runner_builtins.expect.shape import flaw_in

        if flaw := flaw_in(text, check.schema):
            return "JSON that fits the schema", flaw
    return None


def _in_tool_calls(ctx: Context, tool: str) -> Unmet:
    from runner_builtins.tools.calls import calls_in

    if not ctx.scratch.calls.exists():  # There was nothing to judge, so no model was asked.
        return None
    calls = calls_in(ctx.scratch.calls)
    own, expected = [each for each in calls if each.tool == tool], f"a call of the tool {tool}"
    if any(not each.failed for each in own):
        return None
    if own:
        return expected, f'that it failed: "{_short(own[-1].result)}"'
    others = ", ".join(dict.fromkeys(each.tool for each in calls))
    return expected, f"only calls of {others}" if others else "no tool call"


def _by_command(ctx: Context, command: str | list[str], output: str, run: Run) -> Unmet:
    argv = [ctx.env["SHELL"], "-c", command] if isinstance(command, str) else command
    failure = run(Command(argv, stdin=f"{output}\n" if output else ""))
    shown = _short(command if isinstance(command, str) else shlex.join(command))
    return (f"`{shown}` to succeed", failure) if failure else None


def _short(text: str) -> str:
    text = " ".join(text[: 10 * _QUOTED].split())
    return text if len(text) <= _QUOTED else f"{text[:_QUOTED]}…"
