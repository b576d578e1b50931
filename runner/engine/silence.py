"""Whether output is worth delivering."""

import json
import re
from contextlib import suppress
from operator import itemgetter

from runner.base.text import without_terminal_codes
from runner.model.run import Reason

_MARKER = re.compile(r"[\W_]*?(NO_REPLY|HEARTBEAT_OK|\[\s*SILENT\s*\])[\W_]*", re.IGNORECASE)
_BLANK = re.compile(r"\s*")
_LOOSE_MARKERS = {"[SILENT]", "SILENT", "NO_REPLY", "NO REPLY"}
_LONGEST_SIGNAL = 1000  # Longer lines are content, and are not searched.


def apply_silence(output: str, mode: str) -> tuple[str, Reason | None]:
    """The text to deliver; or no text, and the `reason_code` for that."""
    text = _trim(output)
    if not text or _match(_BLANK, text):
        return "", Reason.NO_OUTPUT
    if mode == "never":
        return text, None

    lines = text.split("\n")
    gate = _json_object(lines[-1])
    if gate.get("wakeAgent") is False:
        return "", Reason.WAKE_GATE
    if gate == {"wakeAgent": True}:
        lines = _trim("\n".join(lines[:-1])).split("\n")

    if mode == "loose" and _is_loosely_marked(text):
        return "", Reason.SILENCE_MARKER
    marked = {at for at in (0, len(lines) - 1) if _match(_MARKER, lines[at])}
    rest = _trim("\n".join(line for at, line in enumerate(lines) if at not in marked))
    if _match(_MARKER, text) or (marked and (mode == "loose" or not rest)):
        return "", Reason.SILENCE_MARKER
    return (rest, None) if rest else ("", Reason.NO_OUTPUT)


def _is_loosely_marked(text: str) -> bool:
    first, last = (" ".join(line.upper().split()) for line in itemgetter(0, -1)(text.splitlines()))
    return first.startswith("[SILENT]") or bool({first, last} & _LOOSE_MARKERS)


def _json_object(line: str) -> dict[str, object]:
    with suppress(ValueError, RecursionError):
        if "wakeAgent" in line and isinstance(value := json.loads(line), dict):
            return value
    return {}


def _match(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    return pattern.fullmatch(without_terminal_codes(text)) if len(text) <= _LONGEST_SIGNAL else None


def _trim(text: str) -> str:
    """Without blank lines around it, but with the first line's indent."""
    text = text.rstrip()
    indent = len(text) - len(text.lstrip())
    return text[text.rfind("\n", 0, indent) + 1 :]
