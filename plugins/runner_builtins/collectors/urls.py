"""Filling in a URL, and keeping its secrets out of messages and checkpoints."""

import json
import re
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from runner.api import Context, JobError

_MASK = "[redacted]"
_VARIABLE = r"\$\{(\w+)\}"
_LOGIN = r"(?<=://)[^/?#]+(?=@)"
_SECRET_NAME = r"token|key|secret|pass|passw(?:or)?d|pwd|auth|sig|signature|credentials?"
_PARAMETER = rf"(?i)([?&;][\w.-]*(?:{_SECRET_NAME})=)([^&#]+)"
_LONG_PART = r"(?<![\w{-])[\w-]{20,}"
_WORDS = r"(?:(?:[A-Z]?[a-z]+|\d+)(?:[_-]+|$))+"


def fill(ctx: Context, text: str) -> str:
    def value(match: re.Match[str]) -> str:
        if match[1] not in ctx.env:
            raise JobError(f'{match[0]} is not set; name it in "secrets"', "missing_secret")
        return ctx.env[match[1]]

    return re.sub(_VARIABLE, value, text)


def shown(url: str) -> str:
    """The URL as the job has it, without a login or a token that was typed into it."""
    url = re.sub(_LOGIN, _MASK, url)
    url = re.sub(_PARAMETER, lambda m: m[0] if re.fullmatch(_VARIABLE, m[2]) else m[1] + _MASK, url)
    for token in _tokens(url):
        url = url.replace(token, _MASK)
    return url


def without_credentials(text: str, url: str) -> str:
    """Masks the URL's password and secret parameters, unless they are short like ordinary words."""
    passwords = [login.split(":", 1)[-1] for login in re.findall(_LOGIN, url)]
    for secret in (*passwords, *(value for _, value in re.findall(_PARAMETER, url))):
        if len(secret) >= 8:
            text = text.replace(secret, _MASK).replace(unquote(secret), _MASK)
    return text


def base_of(url: str) -> str:
    """What relative links start from. They would otherwise inherit the login and the query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def host_and_port(host: str) -> tuple[str, int]:
    """From a name, `name:port`, `[address]:port` or an https URL."""
    with suppress(ValueError):  # The library's own message may quote a password.
        parts = urlsplit(host.strip() if "://" in host else f"https://{host.strip()}")
        name = parts.hostname or ""
        if parts.scheme == "https" and name.encode("idna") and " " not in name and parts.port != 0:
            return name, parts.port or 443
    raise ValueError("expected a host such as example.com, example.com:8443 or [::1]:8443")


def digest(*values: object) -> str:
    """Stands for a URL in a checkpoint."""
    from hashlib import sha256

    return sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def _tokens(url: str) -> list[str]:
    after_host = re.sub(r"^\w+://[^/?#]*", "", url)
    return [part for part in re.findall(_LONG_PART, after_host) if not re.fullmatch(_WORDS, part)]
