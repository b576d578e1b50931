"""Cutting English text into sentences and clauses, and finding what a clause denies.

Every pattern here and in `wording` looks a bounded way from where it starts, so that the time
grows with the length of the text and no faster.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_REACH = 120  # Characters on either side of a cue.
_LINK = re.compile(r"https?://\S+")
_MARKUP = str.maketrans({"’": "'", "_": " "} | dict.fromkeys('*`~"“”\ufe0f'))
# "Errors:" or "## Errors", with its value on the next line.
_LABEL_BREAK = re.compile(
    r"(?im)(?<=:)\*{0,2} ?\n{1,2}(?:[-*•] )?(?![^\n:]{1,40}:)|\n{1,2}(?:[-*•] )?(?=none\.?$)"
)
_CELL = re.compile(r"(?i) ?\|(?= ?(?:\d{1,9}|none) ?\|)")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|\n")
_CLAUSE_END = re.compile(
    r"(?i),(?!\d{3}|(?: \w{1,20},){0,3}(?: \w{1,20})? n?or )|[;|·•—–]| [-/] "
    r"|\b(?:and|but|because|since|so|though|although|while|however|except|after)\b"
)
# In "0 of the 6 jobs" and "no job in the last 2 days", the second number counts no failures.
_OTHER_NUMBER = re.compile(
    r"(?<=\d)/\d+|\b(?:of|last|past|for|in)(?: the| our| my| all)? \d+\w?\b|\(\d[\d.]{0,5}%\)"
    r"|\b(?:shard|node|worker|job|step|task|disk|partition|batch) #?\d+\b"
)
_WORD = re.compile(r"\w(?:[\w'-]|[.:,](?=\d))*|[:(]")
_NONE = re.compile(r"no|none|nothing|nobody|zero|0|0\.0+|without|neither|nor|fixed|resolved")
_FREE_OF = re.compile(r"\b(?:free|clear) (?:of|from)\b")
_NOT = re.compile(r"not|never|\w+n't")
_SOME = re.compile(r"\d[\d,.]*|two|three|four|five|six|several|some|[:(]")
_CONDITION = re.compile(r"\b(?:if|unless|whether|in case|would have)\b")
_NIL_VALUE = re.compile(
    r"(?: (?!with\b|at\b|on\b)[a-z]{1,12}){0,2}?(?: ?[:=(?]| is| was)? ?"
    r"(?:0(?:\.0+)?%?(?:/\d+| (?:out )?of \d+)?|none|nil|null|zero|false|no|n/a|\[\]|-$)"
    r"(?: (?:found|seen|reported|detected|recorded|logged|needed|required|today|jobs?|runs?"
    r"|overnight|at all|total|(?:in|this) [\w ]{1,25}))?"
    r"(?:\W{0,6}$| ?[()]| [a-z]{1,15}(?: ?[:=]| \d))"
)
_SOME_VALUE = re.compile(r"(?: [a-z]{1,12})? ?[:=] ?[1-9]")
_CANCELLED = re.compile(
    r"(?: is| are| was| were| has been| have been)?(?: all| now)?"
    r" (?:fixed|resolved|cleared|unnecessary|free$|not (?:needed|required|necessary|found|seen))\b"
)


class Cue(NamedTuple):
    """A match in a clause, in lower case and without markup."""

    before: str
    words: str
    after: str
    quote: str  # As it was written, from the start of the clause to the end of the sentence.


def sentences(text: str) -> list[str]:
    text = "\n".join(" ".join(line.split()) for line in _LINK.sub("(link)", text).splitlines())
    return _SENTENCE_END.split(_CELL.sub(":", _LABEL_BREAK.sub(" ", text)))


def plain(text: str) -> str:
    return " ".join(text.translate(_MARKUP).lower().split())


def cues(pattern: re.Pattern[str], sentence: str) -> Iterator[Cue]:
    """The matches that their own clauses do not deny."""
    if not pattern.search(plain(sentence)):
        return
    start = 0
    for end in (*_CLAUSE_END.finditer(sentence), None):
        clause = plain(sentence[start : end.start() if end else None])
        for found in pattern.finditer(clause):
            before = clause[max(0, found.start() - _REACH) : found.start()]
            after = clause[found.end() : found.end() + _REACH]
            if not _is_denied(before, after):
                yield Cue(before, found[0], after, sentence[start : start + 200].strip())
        start = end.end() if end else start


def _is_denied(before: str, after: str) -> bool:
    """A value after the cue decides, as in "failed: 0"; or else the nearest count before it."""
    if _SOME_VALUE.match(after):
        return False
    counted = re.search(r"(?<![\w:=.])(?<![:=] )[1-9]\d* $", before)
    if _CANCELLED.match(after) or _CONDITION.search(before):
        return True
    # In "2 failed 0 skipped" and "2 failed (0 retried)", the zero belongs to the next word.
    if _NIL_VALUE.match(after) and not (counted and re.match(r" \(?0 ", after)):
        return True
    words = _WORD.findall(_OTHER_NUMBER.sub("", _FREE_OF.sub("without", before)))
    for distance, word in enumerate(reversed(words[-7:])):
        if _NONE.fullmatch(word) or (_NOT.fullmatch(word) and distance < 4):
            return True
        if _SOME.fullmatch(word):
            return bool(re.search(r"\b(?:fixed|resolved) \w+ $", before))
    return False
