"""The home's `.env`, and keeping its secrets out of everything that we store or send."""

import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from urllib.parse import quote, quote_plus

from runner.errors import MissingSecret, explain
from runner.home import Home
from runner.registry.model import Settings

MASK = b"[redacted]"
VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_NAME = re.compile(
    r"TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|WEBHOOK|COOKIE|KEY(_|S?$)"
    r"|(^|_)(PASS|PAT|DSN)(_|$)|_PWD$|(^|_)AUTH$",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]{8,})@")
_COLOUR = re.compile(rb"\x1b\[[0-9;]*[mK]")
_URL = re.compile(r"://\S+")
_PASSWORDS = (re.compile(r"^://[^/:?#]*:([^/?#]+)@"), re.compile(r":([^/:@]+)@"))
_TOKEN = re.compile(r"[\w-]{20,}", re.ASCII)
_PARAMETER = re.compile(r"[?&]([\w-]+)=([^&#?]+)")
_WORDS = re.compile(r"[a-z_-]+")


def looks_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def credentials_in(text: str) -> list[str]:
    """The passwords, secret parameters and token-like stretches of the URLs in a text."""
    return [url[start:end] for url in _URL.findall(text) for start, end in _credential_spans(url)]


def hide_credentials(text: str) -> str:
    """For showing a target whose URL was typed into the registry instead of `.env`."""
    return _URL.sub(lambda url: _masked_url(url[0]), text)


def _credential_spans(url: str) -> Iterator[tuple[int, int]]:
    """They may overlap."""
    yield from (found.span(1) for shape in _PASSWORDS for found in shape.finditer(url))
    for token in _TOKEN.finditer(url):
        if url.startswith("@", token.end()) or not _WORDS.fullmatch(token[0]):
            yield token.span()
    for parameter in _PARAMETER.finditer(url):
        if looks_secret(parameter[1]) and not VARIABLE.fullmatch(parameter[2]):
            yield parameter.span(2)


def _masked_url(url: str) -> str:
    """By place, since masking a short password wherever it occurs would give it away."""
    shown, done = "", 0
    for start, end in sorted(_credential_spans(url)):
        if start > done:
            shown += url[done:start] + MASK.decode()
        done = max(done, end)
    return shown + url[done:]


class Secrets:
    """`.env` over the process environment."""

    def __init__(
        self, home: Home, settings: Settings, environ: Mapping[str, str] = os.environ
    ) -> None:
        # A mistake in the file must not stop the jobs that need nothing from it.
        self.from_file, self.mistakes = _read_env_file(home)
        self.values = {**environ, **self.from_file}
        self._settings = settings

    def get(self, name: str) -> str | None:
        return self.values.get(name) or None

    def require(self, name: str) -> str:
        if value := self.get(name):
            return value
        raise MissingSecret(name, self.mistakes)

    def fill(self, text: str) -> str:
        """Replaces each `${NAME}`."""
        return VARIABLE.sub(lambda name: self.require(name[1]).strip(), text)

    @cached_property
    def redactor(self) -> "Redactor":
        hidden = [
            value
            for name, value in self.values.items()
            if name in self._settings.secret_names or (len(value) >= 8 and looks_secret(name))
        ]
        # An error may quote only a URL's path. A short password would mask innocent words.
        urls = [*hidden, *(self.values.get(name, "") for name in self._settings.target_variables)]
        hidden += [each for each in credentials_in("\n".join(urls)) if len(each) >= 8]
        return Redactor(hidden + _URL_PASSWORD.findall("\n".join(self.from_file.values())))


def _read_env_file(home: Home) -> tuple[dict[str, str], list[str]]:
    try:
        text = home.env_file.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return {}, []
    except UnicodeDecodeError:
        return {}, [".env is not UTF-8; save it as UTF-8"]
    except OSError as error:
        return {}, [explain(error)]

    from dotenv.parser import parse_stream

    values, mistakes = {}, []
    for entry in parse_stream(io.StringIO(text)):
        if entry.error or "\0" in entry.original.string:
            source = entry.original.string
            line = entry.original.line + source[: -len(source.lstrip())].count("\n")
            mistakes.append(f".env, line {line}: expected NAME=value")
        elif entry.key and entry.value is not None:
            values[entry.key] = entry.value
    return values, mistakes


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
