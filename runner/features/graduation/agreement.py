"""Whether a script has said what the model said. An empty text is silence."""

import re
from decimal import Decimal

from runner.features.graduation.state import Agree

_LINK = re.compile(r"https?://[^\s<>()\[\]]*[^\s<>()\[\].,;:!?'\"*_]")
NUMBER = re.compile(r"(?:(?<![\w.])-)?[0-9]+(?:,[0-9]{3}(?![0-9]))*(?:\.[0-9]+)?")
WORD = re.compile(r"[^\W\d_]\w*(?:[-./@]\w+)*")
_SENTENCE_START = re.compile(r"(?:^|[.!?:]\s)[\W\d_]*\Z", re.MULTILINE)


def agrees(one: str, other: str, fed: str, agree: Agree) -> bool:
    if one.split() == other.split():
        return True
    if agree == "text" or not (one and other):
        return False
    facts = [(_links(text), _numbers(text), _names(text, fed)) for text in (one, other)]
    (*figures, names), (*other_figures, other_names) = facts
    has_facts = any(facts[0])  # Otherwise any two texts would agree.
    has_names = names <= _words(other) and other_names <= _words(one)
    return has_facts and figures == other_figures and has_names


def _links(text: str) -> set[str]:
    return set(_LINK.findall(text))


def _numbers(text: str) -> set[Decimal]:
    return {Decimal(each.replace(",", "")) for each in NUMBER.findall(_LINK.sub(" ", text))}


def _words(text: str) -> set[str]:
    return {word.casefold() for word in WORD.findall(text)}


def _names(text: str, fed: str) -> set[str]:
    """A capital at the start of a sentence shows a name only if the input has it too."""
    text, in_input, names = _LINK.sub(" ", text), set(WORD.findall(fed)), set()
    for found in WORD.finditer(text):
        word, before = found[0], text[max(0, found.start() - 20) : found.start()]
        is_capitalised = word[0].isupper() and len(word) > 1
        is_amid = is_capitalised and not _SENTENCE_START.search(before)
        if is_amid or (word in in_input and (is_capitalised or not word.isalpha())):
            names.add(word.casefold())
    return names
