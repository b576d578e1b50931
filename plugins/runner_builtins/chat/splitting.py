"""Cutting a text into pieces that each fit, where a reader would have cut it."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterator

from runner_builtins.chat.styled import Styled

_BLANK_LINES = re.compile(r"(?:[ \t]*\n)*")
_JOINER = "\N{ZERO WIDTH JOINER}"
_BLANK_LETTERS = "\u2800\u3164\uffa0\u115f\u1160\ufffc"


def split(whole: Styled, fits: Callable[[Styled], bool], longest: int) -> Iterator[Styled]:
    """`fits` measures a piece as rendered, and no piece has over `longest` characters."""
    start = 0
    while start < len(whole.text):
        window = whole.cut(start, start + longest + 1)
        end = _longest_fit(window, fits, longest)
        if end < len(window.text):
            end = _natural_end(window, end, fits)
        piece = window.cut(0, len(window.text[:end].rstrip()))
        if not all(map(_is_invisible, piece.text)):
            yield piece if fits(piece) else window.cut(0, end)
        blank = _BLANK_LINES.match(whole.text, start + end)
        start = blank.end() if blank else start + end


def _longest_fit(window: Styled, fits: Callable[[Styled], bool], longest: int) -> int:
    most = min(longest, len(window.text))
    if fits(window.cut(0, most)):
        return most
    return bisect_left(range(most), True, lo=2, key=lambda end: not fits(window.cut(0, end))) - 1


def _natural_end(window: Styled, limit: int, fits: Callable[[Styled], bool]) -> int:
    text = window.text
    breaks = (text.rfind(gap, limit // 2, limit) for gap in ("\n\n", "\n", ". ", " "))
    candidates = [at + 1 for at in breaks if at > 0]
    candidates += [at for at in range(limit, max(0, limit - 16), -1) if not _joins(text, at)][:1]
    links = [mark for mark in window.marks if mark.kind == "link"]
    candidates += [link.start for link in links if 0 < link.start < limit < link.end]
    for end in candidates:
        if not any(link.start < end < link.end for link in links) and fits(window.cut(0, end)):
            return end
    return limit


def _joins(text: str, at: int) -> bool:
    """Whether a cut here would part an accent, a skin tone or a family emoji from its base."""
    return _JOINER in text[at - 1 : at + 1] or unicodedata.category(text[at]) in ("Mn", "Mc", "Sk")


def _is_invisible(character: str) -> bool:
    kind = unicodedata.category(character)
    return kind[0] == "Z" or kind in ("Cc", "Cf") or character in _BLANK_LETTERS
