"""The record of an agent's tool calls, and answering calls from such a record."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from runner.api import Context

MAX_RESULT_BYTES = 16_000


class Call(msgspec.Struct, omit_defaults=True):
    tool: str
    arguments: dict[str, Any]
    result: str
    failed: bool = False
    unanswered: bool = False  # The record that stood in for the tools had no such call.


class Unsuccessful(str):
    """A tool's result that the model reads as any other, and that the record counts as failed."""


def capped(text: str, most_bytes: int) -> str:
    data = text.encode(errors="replace")
    if len(data) <= most_bytes:
        return text
    head, tail = data[: most_bytes * 3 // 4], data[-most_bytes // 4 :]
    note = f"\n[… {len(data) - most_bytes:,} bytes cut …]\n"
    return head.decode(errors="ignore") + note + tail.decode(errors="ignore")


def note(ctx: Context, call: Call) -> None:
    with open(ctx.scratch.calls, "ab") as file:
        file.write(msgspec.json.encode(call) + b"\n")


def calls_in(file: Path) -> list[Call]:
    calls = []
    for line in file.read_bytes().splitlines():
        with suppress(msgspec.DecodeError):  # A record that was too long ends in a part of a line.
            calls.append(msgspec.json.decode(line, type=Call))
    return calls


class Record:
    def __init__(self, file: Path) -> None:
        self._calls = calls_in(file)

    def answer(self, tool: str, arguments: dict[str, Any]) -> Call:
        """Equal calls get their answers in the recorded order, and the last one again and again."""
        same = [each for each in self._calls if (each.tool, each.arguments) == (tool, arguments)]
        if len(same) > 1:
            self._calls.remove(same[0])
        cause = "This is a replay, and the run on record did not make this call."
        return same[0] if same else Call(tool, arguments, cause, failed=True, unanswered=True)
