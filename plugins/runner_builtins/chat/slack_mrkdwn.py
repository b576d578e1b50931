"""Slack's mrkdwn has no escape for its markers, so text that holds them needs another way."""

import re
from collections.abc import Collection
from html import escape
from typing import Any

from runner_builtins.chat.inline import joined, wrapped
from runner_builtins.chat.styled import Styled

_MARKERS = {"strike": "~", "bold": "*", "italic": "_"}
_MENTION = re.compile(r"&lt;(@(\w+)|!subteam\^(\w+)|!(here|channel|everyone))&gt;")
# A marker between two letters, as in a_b, or between two spaces, is never read as one.
_LIVE_MARKER = re.compile(r"(?<![^\W_])[*_~](?=\S)|(?<=\S)[*_~](?![^\W_])")
_URL = re.compile(r"https?://[^\s<>|`]+")


class _Inexpressible(Exception):
    pass


def render(piece: Styled, mentions: Collection[str]) -> dict[str, Any]:
    """Falls back on plain text, which loses the styles and nothing else."""
    try:
        text, is_mrkdwn = "\n".join(_lines(piece)), True
    except _Inexpressible:
        text, is_mrkdwn = escape(piece.with_urls_spelt_out(), quote=False), False
    allowed = {each.lstrip("@") for each in mentions}
    text = _MENTION.sub(lambda m: f"<{m[1]}>" if allowed & {*m.groups()} else m[0], text)
    return {"text": text, "mrkdwn": is_mrkdwn}


def _lines(piece: Styled) -> list[str]:
    if not piece.marks:
        raise _Inexpressible
    lines = []
    for line, block in piece.blocks():
        if "```" in line.text:
            raise _Inexpressible
        if block and block.kind == "pre":
            lines.append(f"```\n{escape(line.text, quote=False)}\n```")
        else:
            runs = [_run(*run) for run in line.runs()]
            text = joined(runs, r"[\w*~`]")
            url_meets_marker = any(re.search(r"://[^\s>]*$", run) for run, _ in runs[:-1])
            if url_meets_marker or (not block and text.startswith("&gt;")):
                raise _Inexpressible
            lines.append(f"> {text}" if block else text)
    return lines


def _run(text: str, marks: dict[str, str]) -> tuple[str, bool]:
    if "`" in text:
        raise _Inexpressible
    inner = escape(text, quote=False)
    if "code" in marks and text.strip():
        return f"`{inner}`", True
    has_own_marker = any(marker in text for kind, marker in _MARKERS.items() if kind in marks)
    if "link" in marks and text.strip():
        if _has_live_marker(text):
            raise _Inexpressible
        inner = f"<{escape(marks['link'], quote=False)}|{inner}>"
    elif _has_live_marker(text):
        return re.sub(r"\S+", _guarded, inner), True
    rendered = inner if has_own_marker else wrapped(inner, marks, _MARKERS)
    return rendered, rendered != inner


def _guarded(word: re.Match[str]) -> str:
    """A word such as __init__.py is safe only as code."""
    if not _has_live_marker(word[0]):
        return word[0]
    if _URL.search(word[0]):  # As code it could not be clicked.
        raise _Inexpressible
    return f"`{word[0]}`"


def _has_live_marker(text: str) -> bool:
    """Whatever may stand next to the text."""
    return bool(_LIVE_MARKER.search(f"({text})"))
