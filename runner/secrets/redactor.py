"""Masks known secret values in text, in bytes and in streams."""

import re
from collections.abc import Iterable
from functools import lru_cache

from runner.secrets.detector import MASK
from runner.secrets.spellings import spellings

_COLOUR = re.compile(rb"\x1b\[[0-9;]*[mK]")


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._forms = _longest_first(frozenset(filter(str.strip, secrets)))

    def text(self, text: str) -> str:
        return self.mask(text.encode(errors="replace")).decode(errors="replace")

    def mask(self, data: bytes) -> bytes:
        if b"\x1b[" in data and self._pattern_for(plain := _COLOUR.sub(b"", data)):
            data = plain  # As from `grep --color`, whose codes may fall inside a secret.
        return pattern.sub(MASK, data) if (pattern := self._pattern_for(data)) else data

    def _pattern_for(self, data: bytes) -> re.Pattern[bytes] | None:
        # A substring search is many times faster than a pattern, and most output has no secret.
        present = [re.escape(form) for form in self._forms if form in data]
        return re.compile(b"|".join(present)) if present else None

    def mask_so_far(self, data: bytes) -> tuple[bytes, bytes]:
        """For a stream: the masked part that is safe to pass on, and the end to hold back."""
        cut = min((_unfinished(data, form) for form in self._forms), default=len(data))
        if cut < len(data) and (pattern := self._pattern_for(data)):
            for match in pattern.finditer(data):
                if match.start() < cut < match.end():
                    cut = match.end()
        return self.mask(data[:cut]), data[cut:]


@lru_cache(maxsize=8)  # Every run and every message asks for the same.
def _longest_first(secrets: frozenset[str]) -> list[bytes]:
    return sorted({form for each in secrets for form in spellings(each)}, key=len, reverse=True)


def _unfinished(data: bytes, secret: bytes) -> int:
    """Where the end of `data` starts to spell `secret` without finishing it."""
    at = data.find(secret[:1], max(0, len(data) - len(secret) + 1))
    while at != -1 and not secret.startswith(data[at:]):
        at = data.find(secret[:1], at + 1)
    return len(data) if at == -1 else at
