"""The home's `.env`, and keeping its secrets out of everything that we store or send."""

import io
import json
import os
import re
from collections.abc import Iterable
from functools import cached_property
from urllib.parse import quote, quote_plus

from runner.errors import RunnerError
from runner.home import Home

MASK = b"[redacted]"
_SECRET_NAME = re.compile(
    r"TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|WEBHOOK|COOKIE|KEY(_|S?$)"
    r"|(^|_)(PASS|PAT|DSN)(_|$)|_PWD$|(^|_)AUTH$",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]{8,})@")


class Secrets:
    """`.env` over the process environment. `named` are redacted whatever they look like."""

    def __init__(self, home: Home, named: Iterable[str] = ()) -> None:
        self.from_file = _read_env_file(home)
        self.values = {**os.environ, **self.from_file}
        self._named = frozenset(named)

    def get(self, name: str) -> str | None:
        return self.values.get(name) or None

    @cached_property
    def redactor(self) -> "Redactor":
        hidden = [
            value
            for name, value in self.values.items()
            if name in self._named or (len(value) >= 8 and _SECRET_NAME.search(name))
        ]
        return Redactor(hidden + _URL_PASSWORD.findall("\n".join(self.from_file.values())))


def _read_env_file(home: Home) -> dict[str, str]:
    try:
        text = home.env_file.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return {}
    except UnicodeDecodeError:
        raise RunnerError(f"{home.env_file} is not UTF-8; save it as UTF-8") from None

    from dotenv.parser import parse_stream

    values = {}
    for entry in parse_stream(io.StringIO(text)):
        if entry.error or "\0" in entry.original.string:
            source = entry.original.string
            line = entry.original.line + source[: -len(source.lstrip())].count("\n")
            raise RunnerError(f"{home.env_file}, line {line}: expected NAME=value")
        if entry.key and entry.value is not None:
            values[entry.key] = entry.value
    return values


class Redactor:
    """Masks secrets as typed, and as they look in a URL or a JSON string."""

    def __init__(self, secrets: Iterable[str]) -> None:
        forms: set[bytes] = set()
        for secret in filter(str.strip, secrets):
            raw = os.fsencode(secret.strip())
            forms.add(raw)
            spellings = (quote(raw, safe=""), quote_plus(raw), json.dumps(secret.strip())[1:-1])
            forms.update(spelling.encode() for spelling in spellings)
        self._forms = sorted(forms, key=len, reverse=True)
        self._pattern = re.compile(b"|".join(map(re.escape, self._forms)))

    def text(self, text: str) -> str:
        return self.mask(text.encode(errors="replace")).decode(errors="replace")

    def mask(self, data: bytes) -> bytes:
        # A substring search is many times faster than the pattern, and most output has no secret.
        if any(form in data for form in self._forms):
            return self._pattern.sub(MASK, data)
        return data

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
