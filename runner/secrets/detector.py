"""What a secret looks like: as a variable's name, inside a URL, and in free text.

Every run imports this module, so most patterns are strings that `re` compiles on first use.
"""

import re
from collections.abc import Iterable, Iterator

MASK = b"[redacted]"
VARIABLE = re.compile(r"\$\{(\w+)\}")  # This refers to a secret, so it is safe to show.
_SEPARATOR = re.compile(r"[=:\s/]")

_Span = tuple[int, int]

# Free text gets fewer names than variables do, because words such as "key" are common in prose.
_NAME = r"token|secret"
_NAME_IN_TEXT = rf"(?i:{_NAME}|passw(?:or)?d|api[_-]?key)"
_NAME_OF_VARIABLE = (
    rf"(?i){_NAME}|passw|passphrase|credential|webhook|cookie|key(_|s?$)"
    r"|(^|_)(pass|pat|dsn)(_|$)|_pwd$|(^|_)auth$"
)

_URL = r"://\S+"
_URL_PASSWORD = r"://(?P<user>[^/\s:@]*):(?P<value>[^/\s@]+)@"
# A target's URL is known to be sensitive, so its password is found even among unescaped symbols.
_UNESCAPED_PASSWORDS = (r"^://[^/:?#]*:([^/?#]+)@", r":([^/:@]+)@")
_URL_TOKEN = r"(?a)[\w-]{20,}"
_URL_PARAMETER = r"[?&]([\w-]+)=([^&#?]+)"
_PLAIN_WORDS = r"[a-z_-]+"

# Where a pattern has the group `value`, only that group is the secret.
_SHAPES_IN_TEXT = (
    # These are the forms in which well-known services issue their tokens.
    r"\b(?:sk|pk|rk)[-_](?=[\w-]*[A-Za-z0-9]{16})[\w-]{20,}",
    r"\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|AIza)[\w-]{16,}|\bAKIA[A-Z0-9]{16}",
    r"(?<!\d)\d{6,12}:[\w-]{30,}",
    r"(?:/webhooks/\d+|/services/T\w+/B\w+)/(?P<value>[\w-]{16,})",
    # These can have any form, and are recognised by the text around them.
    _URL_PASSWORD,
    r"(?i:\bbearer)\s+(?P<value>(?=[\w.-]*\d)[\w.=-]{16,})",
    _NAME_IN_TEXT + r"[\"']?\s*[=:]\s*[\"']?(?P<value>(?=[\w+-]*\d)[\w+-]{8,}=*)(?![\w.(\[])",
    r"\b[A-Z_]*PASS(?:WORD|WD)=(?P<value>'[^']+'|\"[^\"$`]+\"|[^\s'\"$`;]+(?![^\s;]))",
    r"--pass(?:word)?[= ](?P<value>'[^']+'|[^\s'\"$-][^\s;]*)",
    r"\b(?:mysql|maria)[\w-]*\b[^\n|;]* -p(?P<value>'[^']+'|[^\s'\"$][^\s;]*)",
    r"\bcurl\b[^\n|;]* (?:-u|--user) ?['\"]?[^\s:]+:(?P<value>[^\s'\"$]+)",
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]+",
)


def looks_secret(name: str) -> bool:
    """Whether a variable, a key or a URL parameter of this name usually holds a secret."""
    return bool(re.search(_NAME_OF_VARIABLE, name))


def url_passwords(text: str) -> list[str]:
    """The passwords of the well-formed URLs in a text."""
    return [found["value"] for found in re.finditer(_URL_PASSWORD, text)]


def credentials_in(text: str) -> list[str]:
    """The passwords, secret parameters and token-like parts of the URLs in a text."""
    urls = re.findall(_URL, text)
    return [url[start:end] for url in urls for start, end in _credential_spans(url)]


def hide_credentials(text: str) -> str:
    """For showing a target whose URL was typed into the registry instead of `.env`."""
    return re.sub(_URL, lambda url: _mask(url[0], _credential_spans(url[0])), text)


def without_secrets(text: str) -> str:
    """Masks the secrets that were typed into a prompt, a command or a script."""
    if len(text) < 20 and not _SEPARATOR.search(text):  # No shape fits a short, plain word.
        return text
    for shape in _SHAPES_IN_TEXT:
        text = _mask(text, _secret_spans(shape, text))
    return text


def has_secret(text: str) -> bool:
    return without_secrets(text) != text


def _credential_spans(url: str) -> Iterator[_Span]:
    for shape in _UNESCAPED_PASSWORDS:
        yield from (found.span(1) for found in re.finditer(shape, url))
    for token in re.finditer(_URL_TOKEN, url):
        if url.startswith("@", token.end()) or not re.fullmatch(_PLAIN_WORDS, token[0]):
            yield token.span()
    for parameter in re.finditer(_URL_PARAMETER, url):
        if looks_secret(parameter[1]) and not VARIABLE.fullmatch(parameter[2]):
            yield parameter.span(2)


def _secret_spans(shape: str, text: str) -> Iterator[_Span]:
    for found in re.finditer(shape, text, re.ASCII):
        if shape == _URL_PASSWORD and not _is_literal_login(found["user"], found["value"]):
            continue
        secret = found.re.groupindex.get("value", 0)
        if found[secret].strip("'\"") != MASK.decode():
            yield found.span(secret)


def _is_literal_login(user: str, password: str) -> bool:
    """In a script, a URL's password is often a placeholder or a shell variable."""
    return bool(user) and len(password) >= 4 and "$" not in password


def _mask(text: str, spans: Iterable[_Span]) -> str:
    """Replaces the spans, which may overlap.

    It goes by position, because masking a short password wherever it occurs would give it away.
    """
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], MASK.decode()]
        done = max(done, end)
    return "".join(pieces) + text[done:]
