"""The forms in which a secret may come out of a shell, a URL, JSON or `base64`."""

import json
import re
from base64 import b64encode
from collections.abc import Iterator
from urllib.parse import quote, quote_plus

from runner.secrets.detector import looks_secret

MIN_LENGTH = 8  # Redacting anything shorter would also mask ordinary words.
_PEM_FRAME = r"-----(BEGIN|END) [A-Z0-9 ]+-----|(Proc-Type|Version|Comment): .*"
_END_OF_BASE64 = r"[A-Za-z0-9+/=]{4,}=|=[A-Za-z0-9+/]{4}"
_NAMED_VALUE = r"""([\w-]+)["']?\s*[:=]\s*["']?([^\s"',\\]+)"""
_URL_SAFE = bytes.maketrans(b"+/", b"-_")


def spellings(secret: str) -> Iterator[bytes]:
    whole = secret.strip()
    for text in {whole, _unquoted(whole), *_lines(whole), *_values(whole)}:
        yield from _escaped(text)
    for form in base64_of(secret):
        yield from (form, form.translate(_URL_SAFE))


def base64_of(secret: str) -> Iterator[bytes]:
    whole = secret.strip()
    for text in {secret, whole, _unquoted(whole)} if len(whole) >= MIN_LENGTH else ():
        yield from _in_base64(_as_bytes(text))


def _values(secret: str) -> Iterator[str]:
    """Of a secret that is a whole file of settings, the values whose own names look secret."""
    is_a_file = "\n" in secret or secret.startswith("{")
    for name, value in re.findall(_NAMED_VALUE, secret) if is_a_file else ():
        if len(value) >= MIN_LENGTH and looks_secret(name) and not value.startswith("-----"):
            yield value


def _unquoted(text: str) -> str:
    """As `echo $NAME` prints it."""
    return " ".join(text.split())


def _lines(secret: str) -> Iterator[str]:
    r"""Also those of a secret that is written on one line with `\n`, as in a JSON key file."""
    lines = [line.strip() for line in re.split(r"[\r\n]|\\[rn]", secret)]
    for line in lines if len(lines) > 1 else ():
        is_telling = len(line) >= MIN_LENGTH or re.fullmatch(_END_OF_BASE64, line)
        if is_telling and not re.fullmatch(_PEM_FRAME, line):
            yield from (line, _unquoted(line))


def _escaped(text: str) -> Iterator[bytes]:
    yield (raw := _as_bytes(text))
    in_json = [json.dumps(text, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False)]
    in_json += [each.replace("/", r"\/") for each in in_json]
    yield from map(_as_bytes, (*in_json, quote(raw), quote(raw, safe=""), quote_plus(raw)))


def _in_base64(raw: bytes) -> Iterator[bytes]:
    yield from (b64encode(raw), b64encode(raw + b"\n"))
    # Inside a longer text, as in Basic authentication, the groups of three may start anywhere.
    for start in range(3):
        inner = b64encode(raw[start : start + (len(raw) - start) // 3 * 3])
        yield from [inner] * (len(inner) >= MIN_LENGTH)


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
