"""The text of a page as a reader sees it, with a line for each paragraph, item or table row."""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from email.message import Message
from typing import Any
from urllib.parse import urljoin

from bs4 import BeautifulSoup, ParserRejectedMarkup, UnicodeDammit, UnusualUsageWarning
from bs4.element import CData, NavigableString, PageElement, PreformattedString, Tag

from runner.api import JobError, Reply
from runner_builtins.collectors.urls import base_of, shown

_UNSEEN = {"script", "style", "template", "noscript", "iframe"}
_INLINE = {
    *("a", "abbr", "b", "bdi", "bdo", "big", "cite", "code", "data", "del", "dfn", "em", "font"),
    *("i", "img", "ins", "kbd", "label", "mark", "nobr", "q", "s", "samp", "small", "span"),
    *("strike", "strong", "sub", "sup", "time", "tt", "u", "var", "wbr", "td", "th", "svg", "path"),
}
_CELLS = {"td", "th"}
_SECTIONS = {"thead", "tbody", "tfoot"}
# A start tag, and the open elements that it ends. HTML lets a page leave their end tags out.
_ENDS = {
    **{name: {"p"} for name in ("p", "div", "ul", "ol", "dl", "table", "pre", "section", "footer")},
    **{f"h{level}": {"p"} for level in range(1, 7)},
    **{name: {"p", "dt", "dd"} for name in ("dt", "dd")},
    **{name: {"p", *_CELLS} for name in _CELLS},
    **{name: {"p", "tr", *_CELLS, *_SECTIONS} for name in _SECTIONS},
    "tr": {"p", "tr", *_CELLS},
    "li": {"p", "li"},
    "option": {"option"},
    "body": {"head"},
}


class _Document(BeautifulSoup):
    """Python's parser would nest each unclosed `<li>` or `<td>` in the one before it."""

    def handle_starttag(self, name: str, *args: Any, **kwargs: Any) -> Tag | None:
        while self.currentTag is not None and self.currentTag.name in _ENDS.get(name, ()):
            self.handle_endtag(self.currentTag.name)
        return super().handle_starttag(name, *args, **kwargs)


def text_of(url: str, page: Reply, selector: str | None, links: bool) -> str:
    header = Message()
    header["content-type"] = page.headers.get("content-type", "text/html")
    kind, charsets = header.get_content_type(), list(filter(None, [header.get_content_charset()]))
    source = UnicodeDammit(page.body, charsets, is_html=True).unicode_markup or ""
    source = source.encode(errors="replace").decode()  # UTF-7 can spell half of a character.
    if kind == "application/pdf" or kind.startswith(("image/", "audio/", "video/")):
        raise JobError(f"{shown(url)} is {kind}, and not text", "check_failed")
    if not selector and not kind.endswith(("html", "xml")):
        return source
    try:
        with warnings.catch_warnings(action="ignore", category=UnusualUsageWarning):
            document = _Document(source, "html.parser")
    except ParserRejectedMarkup:
        raise JobError(f"{shown(url)} is not readable HTML", "check_failed") from None
    roots: list[Tag] = list(document.select(selector)) if selector else [document]
    if not roots:
        raise JobError(f'"{selector}" finds nothing on {shown(url)}', "check_failed")
    read: set[int] = set()
    base = base_of(page.url) if links else None
    text = "\n".join("".join(_pieces(root, base, read)) for root in roots if id(root) not in read)
    return re.sub("[\u200b\u00ad\ufeff]", "", text)  # These only say where a line may break.


def _pieces(root: Tag, base: str | None, read: set[int]) -> Iterator[str]:
    """Notes its elements in `read`, as a selector may match both an element and one inside it."""
    # A stack, because pages with unclosed tags nest deeper than Python may recurse.
    stack: list[tuple[PageElement | str, bool]] = [(root, root.find_parent("pre") is not None)]
    while stack:
        node, keeps_lines = stack.pop()
        if isinstance(node, PreformattedString) and not isinstance(node, CData):
            continue  # A comment or a doctype.
        if isinstance(node, NavigableString):
            yield node if keeps_lines else re.sub(r"\s+", " ", node)
        elif isinstance(node, str):
            yield node
        elif isinstance(node, Tag) and (node is root or node.name not in _UNSEEN):
            read.add(id(node))
            keeps_lines = keeps_lines or node.name in ("pre", "textarea", "script")
            opening, closing = _around(node, base, is_root=node is root)
            yield opening
            stack.append((closing, False))
            stack += [(child, keeps_lines) for child in reversed(node.contents)]


def _around(tag: Tag, base: str | None, is_root: bool) -> tuple[str, str]:
    if tag.name in _CELLS and not is_root and tag.find_previous_sibling(_CELLS):
        return " | ", ""
    if tag.name == "img":
        return f" {' '.join(str(tag.get('alt', '')).split())} ", ""
    if tag.name == "a" and base and (link := str(tag.get("href", "")).strip()):
        with suppress(ValueError):  # A malformed link is shown as it is.
            link = urljoin(base, link)
        return "", f" ({link})"
    return ("", "") if tag.name in _INLINE else ("\n", "\n")
