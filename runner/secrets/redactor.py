"""Masks known secret values in text, in bytes and in streams."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from runner.secrets.detector import MASK, VARIABLE, looks_secret, without_secrets
from runner.secrets.spellings import MIN_LENGTH, base64_of, spellings

_COLOUR = re.compile(rb"\x1b\[[0-9;]*[mK]")
_TELLING = 12
_LINE_OF_BASE64 = re.compile(rb"^[A-Za-z0-9+/]{%d,76}+={0,2}$" % _TELLING, re.MULTILINE)


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._forms, self._in_base64 = _forms_of(frozenset(filter(str.strip, secrets)))

    def text(self, text: str) -> str:
        return self.mask(text.encode(errors="replace")).decode(errors="replace")

    def mask(self, data: bytes) -> bytes:
        if b"\x1b[" in data and self._pattern_for(plain := _COLOUR.sub(b"", data)):
            data = plain  # As from `grep --color`, whose codes may fall inside a secret.
        if self._in_base64:
            data = _LINE_OF_BASE64.sub(self._mask_line, data)
        return pattern.sub(MASK, data) if (pattern := self._pattern_for(data)) else data

    def _mask_line(self, found: re.Match[bytes]) -> bytes:
        """`base64` wraps its lines wherever they fall, so each is judged by its two ends."""
        line = found[0].rstrip(b"=")
        ends = line[:_TELLING], line[-_TELLING:]
        return MASK if any(end in self._in_base64 for end in ends) else found[0]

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
def _forms_of(secrets: frozenset[str]) -> tuple[list[bytes], bytes]:
    """All spellings, longest first; and those in base64, as one text."""
    forms = sorted({form for each in secrets for form in spellings(each)}, key=len, reverse=True)
    return forms, b" ".join(form for each in secrets for form in base64_of(each))


def _unfinished(data: bytes, secret: bytes) -> int:
    """Where the end of `data` starts to spell `secret` without finishing it."""
    at = data.find(secret[:1], max(0, len(data) - len(secret) + 1))
    while at != -1 and not secret.startswith(data[at:]):
        at = data.find(secret[:1], at + 1)
    return len(data) if at == -1 else at


def fields_without_secrets(value: Any, redactor: Redactor, name: str = "") -> Any:
    """A job's fields, without the known secrets and without what only looks like one."""
    if isinstance(value, dict):
        return {key: fields_without_secrets(each, redactor, key) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [fields_without_secrets(each, redactor) for each in value]
    if not isinstance(value, str):
        return value
    if len(value) >= MIN_LENGTH and looks_secret(name) and not VARIABLE.search(value):
        return MASK.decode()
    return without_secrets(redactor.text(value))
