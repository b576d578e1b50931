"""Text with its styles kept beside it, so that any slice of it can be rendered on its own."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from runner.api import without_terminal_codes

_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1f\x7f]")


class Mark(NamedTuple):
    start: int
    end: int
    kind: str  # bold, italic, strike, code, link; or, over whole lines, pre or quote
    value: str = ""  # A link's URL, or the language of a pre.


class Styled(NamedTuple):
    text: str
    marks: tuple[Mark, ...] = ()

    def cut(self, start: int, end: int) -> "Styled":
        marks = (
            Mark(max(mark.start, start) - start, min(mark.end, end) - start, mark.kind, mark.value)
            for mark in self.marks
            if mark.start < end and mark.end > start
        )
        return Styled(self.text[start:end], tuple(marks))

    def runs(self) -> Iterator[tuple[str, dict[str, str]]]:
        """Stretches of one style, each with its marks as {kind: value}."""
        edges = sorted({0, len(self.text), *(edge for mark in self.marks for edge in mark[:2])})
        stretches = self._marks_by_stretch(edges)
        for (start, end), marks in zip(pairwise(edges), stretches, strict=False):
            yield self.text[start:end], {mark.kind: mark.value for mark in marks}

    def blocks(self) -> Iterator[tuple["Styled", Mark | None]]:
        """Each pre whole, and each other line, with the pre or quote that covers it."""
        starts = [0, *(found.end() for found in re.finditer("\n", self.text))]
        lines = self._marks_by_stretch(starts)
        start = 0
        while start <= len(self.text):
            marks = lines[bisect_right(starts, start) - 1]
            covering = [mark for mark in marks if mark.start <= start < mark.end]
            block = next((mark for mark in covering if mark.kind in ("pre", "quote")), None)
            end = block.end if block and block.kind == "pre" else self.text.find("\n", start)
            end = len(self.text) if end == -1 else end
            yield Styled(self.text, tuple(marks)).cut(start, end), block
            start = end + 1

    def _marks_by_stretch(self, starts: list[int]) -> list[list[Mark]]:
        """The marks from each start to the next, without a search of all marks for each."""
        stretches: list[list[Mark]] = [[] for _ in starts]
        for mark in self.marks:
            first = bisect_right(starts, mark.start) - 1
            for stretch in stretches[first : bisect_left(starts, mark.end)]:
                stretch.append(mark)
        return stretches

    def with_urls_spelt_out(self) -> str:
        """For where there is no markup."""
        text = self.text
        for mark in sorted(self.marks, key=lambda mark: -mark.end):
            if mark.kind == "link":
                text = f"{text[: mark.end]} ({mark.value}){text[mark.end :]}"
        return text


def for_display(text: str) -> str:
    """Without the terminal codes and control characters that chats would show as rubbish."""
    return _CONTROLS.sub("", re.sub(r"\r\n|[\r\v\f]", "\n", without_terminal_codes(text)))


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
