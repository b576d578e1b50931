"""Changing texts: those inside JSON values, and those written for a terminal."""

import re
from collections.abc import Callable
from typing import Any

_CONTROL = re.compile(r"[\x07\x08\r\x0e\x0f\x1b]")
_CLEAR_LINE = re.compile(r"\x1b\[2K|(?:\r|\x1b\[[01]?G)\x1b\[0?[KJ]")
_LINE_START = re.compile(r"\x1b\[[01]?G")
_CODES = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]"  # Colours and the cursor.
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # Titles, links and images.
    r"|\x1b[ -/]*[0-~]"  # Character sets and modes.
    r"|[\x07\x0e\x0f]"
)


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A JSON value with each of its texts changed."""
    if isinstance(value, dict):
        return {key: map_texts(each, change) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [map_texts(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def without_terminal_codes(text: str) -> str:
    """Without escape codes, and with only the last state of a line that was redrawn.

    This can put a secret back together, so redact the result.
    """
    if not _CONTROL.search(text):
        return text
    # With the codes gone, any ESC that is left can stand for a cleared line.
    parts = (_CODES.sub("", _LINE_START.sub("\r", part)) for part in _CLEAR_LINE.split(text))
    plain = "\x1b".join(part.replace("\x1b", "") for part in parts)
    return "\n".join(map(_last_drawn, plain.split("\n")))


def _last_drawn(line: str) -> str:
    ending = "\r" if line.endswith("\r") else ""  # CRLF is an ordinary end of a line.
    frame = line.rpartition("\x1b")[2].rstrip("\r").rpartition("\r")[2]
    first, *after_backspaces = frame.split("\b")
    shown = list(first)
    for part in after_backspaces:
        shown[-1:] = part
    return "".join(shown) + ending


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def dollars(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    return f"{'-' * (usd < 0)}${abs(usd):,.{4 if 0 < abs(usd) < 1 else 2}f}"
