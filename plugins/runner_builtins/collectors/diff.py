"""The difference between two texts, short enough for a chat message."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_MAX_LINES, _MAX_CHARS = 60, 3500
_LINES_A_SIDE = 25  # So that a long removal leaves room for what replaces it.
_WIDTH, _LEAD = 240, 60
_EXACT_UP_TO = 800  # Lines. The time that difflib takes grows at least with their square.


class _Change(NamedTuple):
    removed: range
    added: range


def describe(
    name: str, old: list[str] | None, new: list[str], key: Callable[[str], str] = str
) -> str:
    """Empty if the lines have the same keys. `old` is None if it was too large to keep."""
    if old is None:
        return f"{name} changed. Its text is too large to keep, so watch a part of it to see how."
    changes = list(_changes(list(map(key, old)), list(map(key, new))))
    if not changes:
        return ""
    added, removed = sum(len(c.added) for c in changes), sum(len(c.removed) for c in changes)
    lines = [
        f"{name} changed ({added} {'line' if added == 1 else 'lines'} added, {removed} removed)"
    ]
    for line in _lines(old, new, changes):
        if len(lines) > _MAX_LINES or sum(map(len, lines)) > _MAX_CHARS:
            lines.append("… the rest is not shown")
            break
        lines.append(line)
    return "\n".join(lines)


def _changes(old: list[str], new: list[str]) -> Iterator[_Change]:
    start = _same_start(old, new)
    end = _same_start(old[start:][::-1], new[start:][::-1])
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if max(len(old), len(new)) <= _EXACT_UP_TO:
        steps = SequenceMatcher(None, old, new).get_opcodes()
        spans = [step[1:] for step in steps if step[0] != "equal"]
    else:
        spans = list(_in_one_pass(old, new))
    for i, i_end, j, j_end in spans:
        yield _Change(range(start + i, start + i_end), range(start + j, start + j_end))


def _same_start(old: Sequence[str], new: Sequence[str]) -> int:
    length = min(len(old), len(new))
    return next((place for place in range(length) if old[place] != new[place]), length)


def _in_one_pass(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int, int]]:
    """A correct diff in linear time, though for lines that moved not always the shortest."""
    surplus = Counter(new)  # How many more of each line are left in `new` than in `old`.
    surplus.subtract(old)
    i = j = 0

    def is_same() -> bool:
        return i < len(old) and j < len(new) and old[i] == new[j]

    while i < len(old) or j < len(new):
        if is_same():
            i, j = i + 1, j + 1
            continue
        i_start, j_start = i, j
        while (i < len(old) or j < len(new)) and not is_same():
            if i == len(old) or (j < len(new) and surplus[new[j]] > 0 and surplus[old[i]] >= 0):
                surplus[new[j]] -= 1
                j += 1
            else:
                surplus[old[i]] += 1
                i += 1
        yield i_start, i, j_start, j


def _lines(old: list[str], new: list[str], changes: list[_Change]) -> Iterator[str]:
    """Each change, with the unchanged line on either side of it."""
    done = 0
    for removed, added in changes:
        if added.start > done:
            if done and added.start - 1 > done:
                yield "…"
            yield f"  {_clipped(new[added.start - 1])}"
        before, after = old[removed.start : removed.stop], new[added.start : added.stop]
        for sign, side, other in (("-", before, after), ("+", after, before)):
            for place, line in enumerate(side[:_LINES_A_SIDE]):
                yield f"{sign} {_clipped(line, other[place] if place < len(other) else '')}"
            if len(side) > _LINES_A_SIDE:
                yield f"{sign} … and {len(side) - _LINES_A_SIDE} more"
        if added.stop < len(new):
            yield f"  {_clipped(new[added.stop])}"
        done = added.stop + 1


def _clipped(line: str, counterpart: str = "") -> str:
    """Of a long line, the part where it starts to differ from its counterpart."""
    if max(len(line), len(counterpart)) <= _WIDTH:
        return line
    same = _same_start(line, counterpart)
    start = same - _LEAD if same > _WIDTH - _LEAD else 0
    return "…" * (start > 0) + line[start : start + _WIDTH] + "…" * (len(line) > start + _WIDTH)
