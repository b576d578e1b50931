"""From a feed's bytes to its items, so that a bad character spoils only itself."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from runner.api import Reply

_UTF8 = "application/xml; charset=utf-8"
_BAD = "\N{REPLACEMENT CHARACTER}"
_NUMBER = rb"#(?:[xX]([0-9a-fA-F]{1,20})|([0-9]{1,20}));"
_REFERENCE = re.compile(rb"&(?:amp;)?" + _NUMBER)  # HTML inside XML is escaped twice.
_REFERENCES = re.compile(rb"(?:%b)+" % _REFERENCE.pattern)


def parse(page: Reply) -> Any:
    """Links stay relative: given a base, feedparser would also resolve ids against it."""
    return _parse(_mended(page), _UTF8)


def readings(page: Reply) -> Iterator[list[Any]]:
    """The items with their ids and links resolved, both as served and as mended."""
    for body, kind in ((page.body, page.headers.get("content-type", "")), (_mended(page), _UTF8)):
        with suppress(ValueError, OverflowError):  # A reference to no character.
            yield _parse(body, kind, page.url).entries


def date_of(item: Any) -> Any:
    return item.get("published_parsed") or dict(item).get("updated_parsed")


def link_of(item: Any) -> str:
    """Its page, else its audio or video."""
    link: str = item.get("link", "")
    # feedparser gives the id as the link of an item that has none, even an id such as "ep-4".
    if link and (link != item.get("id") or link.startswith(("http://", "https://", "/"))):
        return link
    files = (*item.get("enclosures", ()), *item.get("media_content", ()))
    return next(filter(None, (file.get("href") or file.get("url") for file in files)), "")


def _parse(body: bytes, content_type: str, base: str = "") -> Any:
    import feedparser

    headers = {"content-location": base, "content-type": content_type}
    # As a stream: feedparser would take bare bytes for the name of a file to open.
    return feedparser.parse(io.BytesIO(body), response_headers=headers)


def _mended(page: Reply) -> bytes:
    utf8 = _in_utf8(page.body, page.headers.get("content-type", ""))
    return _REFERENCES.sub(_whole_characters, utf8)


def _in_utf8(body: bytes, content_type: str) -> bytes:
    """feedparser gives up the declared encoding for the whole feed over one stray byte."""
    converted, used = _convert(body, content_type)
    if used.startswith("utf"):
        return converted
    declaration = body[: body.find(b">") + 1]
    for kind in (content_type, ""):  # What the server declares, then what the feed does.
        declared = _convert(declaration, kind)[1]
        if declared == used:
            break
        text = body.decode(declared or "ascii", errors="replace")
        bad = len(text) - len(text.replace(_BAD, ""))
        good = len(text) - len(text.encode("ascii", errors="ignore")) - bad
        if bad <= 4 * good:  # With fewer good characters, it is the declaration that is wrong.
            return text.encode(errors="replace")
    return converted


def _convert(body: bytes, content_type: str) -> tuple[bytes, str]:
    """The body in UTF-8, and the encoding that feedparser read it in."""
    from feedparser.encodings import convert_to_utf8  # type: ignore[import-untyped]

    found: dict[str, Any] = {}
    return convert_to_utf8({"content-type": content_type}, body, found), found["encoding"]


def _whole_characters(references: re.Match[bytes]) -> bytes:
    """feedparser fails on a reference to half of a UTF-16 pair, or to no character at all."""
    numbers = [int(x, 16) if x else int(n) for x, n in _REFERENCE.findall(references[0])]
    if not any(0xD800 <= number <= 0xDFFF or number > sys.maxunicode for number in numbers):
        return references[0]
    halves = "".join(chr(number) if number <= sys.maxunicode else _BAD for number in numbers)
    text = halves.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    opening = "&amp;#" if references[0].startswith(b"&amp;") else "&#"
    return "".join(f"{opening}{ord(each)};" if each.isascii() else each for each in text).encode()
