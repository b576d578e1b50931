"""Masks known secret values in text, in bytes and in streams."""

import json
import re
from collections.abc import Iterable
from urllib.parse import quote, quote_plus

from runner.secrets.detector import MASK

_COLOUR = re.compile(rb"\x1b\[[0-9;]*[mK]")


class Redactor:
    """Masks secrets as typed, and as they look in a URL or a JSON string."""

    def __init__(self, secrets: Iterable[str]) -> None:
        forms: set[bytes] = set()
        for secret in filter(str.strip, secrets):
            raw = secret.strip().encode(errors="surrogateescape")
            forms.add(raw)
            spellings = (quote(raw, safe=""), quote_plus(raw), json.dumps(secret.strip())[1:-1])
            forms.update(spelling.encode() for spelling in spellings)
        self._forms = sorted(forms, key=len, reverse=True)
        self._pattern = re.compile(b"|".join(map(re.escape, self._forms)))

    def text(self, text: str) -> str:
        return self.mask(text.encode(errors="replace")).decode(errors="replace")

    def mask(self, data: bytes) -> bytes:
        if b"\x1b[" in data and self._has_secret(plain := _COLOUR.sub(b"", data)):
            data = plain  # As from `grep --color`, whose codes may fall inside a secret.
        return self._pattern.sub(MASK, data) if self._has_secret(data) else data

    def _has_secret(self, data: bytes) -> bool:
        # A substring search is many times faster than the pattern, and most output has no secret.
        return any(form in data for form in self._forms)

    def mask_so_far(self, data: bytes) -> tuple[bytes, bytes]:
        """For a stream: the masked part that is safe to pass on, and the end to hold back."""
        cut = min((_unfinished(data, form) for form in self._forms), default=len(data))
        if cut < len(data):
            for match in self._pattern.finditer(data):
                if match.start() < cut < match.end():
                    cut = match.end()
        return self.mask(data[:cut]), data[cut:]


def _unfinished(data: bytes, secret: bytes) -> int:
    """Where the end of `data` starts to spell `secret` without finishing it."""
    at = data.find(secret[:1], max(0, len(data) - len(secret) + 1))
    while at != -1 and not secret.startswith(data[at:]):
        at = data.find(secret[:1], at + 1)
    return len(data) if at == -1 else at
