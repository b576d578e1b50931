"""Finding the lessons that a Markdown or plain text states."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from runner_builtins.learning.notes import ASKS, MAX_LENGTH

Kind = Literal["lesson", "correction", "decision"]

_FENCE = re.compile(r"[\s>]{0,12}(?:[-*+] )?(`{3,}(?=[^`]*$)|~{3,})")
_ITEM = re.compile(r"[\s>]{0,12}(?:[-*+•]|\d{1,3}[.)])\s+(?:\[.\] )?")
_HEADING = re.compile(r" {0,3}(#{1,6})\s")
_EMPHASIS = re.compile(r"(`[^`]*`)|\*\*|(?<![\w/*])[*_]{1,2}(?=\w)|(?<=[\w:.!])[*_]{1,2}(?![\w.])")
_SPEAKER = re.compile(r"(?i)(?:user|human|me) ?: ?")
_LABEL = (
    r"(?:(?:my|our|key|big) )?(?P<label>lesson|mistake|correction|decision)s?"
    r"(?: learn\w{1,3}| made)?|(?:what|things) (?:i|we) learn(?:ed|t)|remember this"
)
_TITLE = re.compile(rf"(?i)(?:{_LABEL}|(?:today )?i learn(?:ed|t))(?: today| this week)?\W{{0,3}}")
_LABELLED = re.compile(rf"(?i)(?:{_LABEL})(?: #\d{{1,3}})?(?:\W{{0,2}}:| [-–—] |—)(?P<text>.*)")
_LEARNT = re.compile(
    r"(?i)(?:^|[.!:;,] |\b(?:today|yesterday|week|and|so) )"
    r"(?:i|we)(?:['’]ve| have)?(?: (?:also|just|finally))? learn(?:ed|t)\b"
    r"(?!,? (?:nothing|no|none|little|absolutely nothing|not much|a lot)\b)\W{0,3}\w"
)
_NOTHING = re.compile(r"(?i)(?:none|nothing|n/a|no mistakes?)(?: today| yet| so far| new)?\W*")
_CORRECTS = re.compile(r"(?i)\b(from now on|next time|never again|that['’]s wrong)\b")
_WRAP_WIDTH = 60  # A line this long may have been wrapped by an editor.


class Statement(NamedTuple):
    kind: Kind
    text: str


class _Line(NamedTuple):
    text: str  # Without bullet, emphasis or other decoration.
    is_item: bool = False
    is_heading: bool = False


def labelled(text: str) -> list[Statement]:
    """Lines such as "Lesson: …". Nothing looser is taken from a model's reply."""
    return [found for line in _lines(text) if (found := _labelled(line.text))]


def in_users_turn(text: str) -> list[Statement]:
    lines = [line.text for line in _lines(text)]
    said = " ".join(filter(None, lines))
    if stated := labelled(text):
        return stated
    if _CORRECTS.search(said) or any(map(ASKS.search, lines)):
        return [Statement("correction", said)]
    return [Statement("lesson", line) for line in lines if _has_learnt(line)]


def in_notes(text: str) -> Iterator[Statement]:
    """Also the items under a title such as "## Mistakes", or the first paragraph under it."""
    section: Kind | None = None
    is_first = False
    for line in (each for each in _lines(text) if each.text):
        speaker = _SPEAKER.match(line.text)
        said = line.text[speaker.end() :] if speaker else line.text
        if title := _TITLE.fullmatch(said):
            section, is_first = _kind_of(title), True
            continue
        if line.is_heading or not (line.is_item or is_first):
            section = None
        is_first = False
        if found := _labelled(said):
            yield found
        elif ASKS.search(said) or (speaker and _CORRECTS.search(said)):
            yield Statement("correction", said)
        elif _has_learnt(said) or (section and not _NOTHING.fullmatch(said)):
            yield Statement(section or "lesson", said)


def _labelled(line: str) -> Statement | None:
    found = _LABELLED.match(line)
    if not found or line.lower().startswith("remember"):  # A request is noted with its words.
        return None
    text = found["text"].lstrip(" :-–—>")
    is_empty = not re.search(r"\w.", text) or _NOTHING.fullmatch(text)
    return None if is_empty else Statement(_kind_of(found), text)


def _kind_of(found: re.Match[str]) -> Kind:
    label = (found["label"] or "").lower()
    return (
        "decision" if label == "decision" else "correction" if label == "correction" else "lesson"
    )


def _has_learnt(line: str) -> bool:
    return bool(_LEARNT.search(line)) and not line.endswith("?")


def _lines(text: str) -> list[_Line]:
    """The lines outside code blocks, with wrapped lines joined."""
    lines: list[_Line] = []
    may_go_on = False
    for raw in _outside_code(text):
        item, heading = _ITEM.match(raw), _HEADING.match(raw)
        words = _EMPHASIS.sub(r"\1", raw[item.end() :] if item else raw)
        words = " ".join(re.sub(r"^[^\w`\"'/.$]+", "", words).split())
        starts_anew = item or heading or _LABELLED.match(words) or _SPEAKER.match(words)
        goes_on = may_go_on or (raw[:1].isspace() and lines and lines[-1].is_item)
        if words and goes_on and not starts_anew and len(lines[-1].text) < MAX_LENGTH:
            lines[-1] = lines[-1]._replace(text=f"{lines[-1].text} {words}")
        else:
            lines.append(_Line(words, bool(item), bool(heading)))
        may_go_on = len(raw) >= _WRAP_WIDTH and not heading and words[-1:] not in ".!?"
    return lines


def _outside_code(text: str) -> Iterator[str]:
    fence, in_list, may_be_code = "", False, True
    for line in text.expandtabs(4).splitlines():
        mark = _FENCE.match(line)
        if fence:
            closes = mark and mark[1].startswith(fence) and not line[mark.end() :].strip()
            fence = "" if closes else fence
        elif mark:
            fence = mark[1]
            yield ""
        elif not line.strip():
            may_be_code = True
            yield ""
        elif not (line.startswith("    ") and may_be_code and not in_list):
            in_list = bool(_ITEM.match(line)) or (in_list and line[0] == " ")
            may_be_code = bool(_HEADING.match(line))
            yield line
