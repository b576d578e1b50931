"""Wrapping text in the asterisks and tildes that Discord and Slack read."""

import re
from collections.abc import Mapping

# Parts two markers, or a marker and a letter, which the services would otherwise misread.
GAP = "\N{ZERO WIDTH SPACE}"


def wrapped(text: str, marks: Mapping[str, str], markers: Mapping[str, str]) -> str:
    """A marker counts only next to a non-space, so the outer spaces stay outside."""
    opening = [marker for kind, marker in markers.items() if kind in marks]
    core = text.strip()
    if not (opening and core):
        return text
    before, _, after = text.partition(core)
    return f"{before}{''.join(opening)}{core}{''.join(reversed(opening))}{after}"


def joined(runs: list[tuple[str, bool]], clash: str) -> str:
    """Joins (text, is marked up) runs. `clash` matches what a marker must not touch."""
    line, was_marked = "", False
    for text, is_marked in runs:
        touching = line[-1:].strip() and text[:1].strip()
        outside = (line[-1:] if is_marked else "") + (text[:1] if was_marked else "")
        line += (GAP if touching and re.search(clash, outside) else "") + text
        was_marked = is_marked
    return line
