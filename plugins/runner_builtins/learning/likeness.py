"""Comparing texts by their words."""

import re

_COMMON = re.compile(
    "an|and|are|as|at|be|by|for|from|has|have|if|in|is|it|its|of|on|or|that|the|this|to|was|were|"
    "when|with|you|your|remember|report|reply|job|failed|later|retry|worked|exit|code|tool"
)
_NEGATION = re.compile(r"(?i)\b(not|never|no|avoid)\b|n't\b")
_ALIKE = 0.6


def keywords(text: str) -> set[str]:
    """Without numbers, which differ from one occurrence of a mistake to the next."""
    words = re.findall(r"[\u3040-\u9fff]|\b[^\W\d_]{2,}\b", text.casefold().replace("_", " "))
    return {word.removesuffix("s") for word in words if not _COMMON.fullmatch(word)}


def say_the_same(one: str, other: str) -> bool:
    ours, theirs = keywords(one), keywords(other)
    if not (ours and theirs):
        return one == other
    agree = bool(_NEGATION.search(one)) == bool(_NEGATION.search(other))
    return agree and len(ours & theirs) / len(ours | theirs) >= _ALIKE
