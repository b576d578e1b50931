"""Telegram's text: HTML parsing, entity checks and what is left to see."""

import html
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from fakes.markup import BARE_URL, Seen
from fakes.service import utf16_length

TAGS = {
    **dict.fromkeys(["b", "strong"], "bold"),
    **dict.fromkeys(["i", "em"], "italic"),
    **dict.fromkeys(["u", "ins"], "underline"),
    **dict.fromkeys(["s", "strike", "del"], "strikethrough"),
    **dict.fromkeys(["span", "tg-spoiler"], "spoiler"),
    **{tag: tag for tag in ("blockquote", "pre", "code")},
    "a": "text_link",
}
QUOTES = ["blockquote", "expandable_blockquote"]
CODE = ["pre", "code"]
LINKS = ["text_link", "text_mention", "url"]
EMPHASIS = ["bold", "italic", "underline", "strikethrough", "spoiler"]
OUTERMOST_FIRST = [*QUOTES, *CODE, *LINKS, *EMPHASIS]
STYLES = {
    **{kind: kind for kind in ("bold", "italic", *CODE)},
    **dict.fromkeys(QUOTES, "quote"),
    "strikethrough": "strike",
}
TAG = r"""<(/?)([\w-]+)((?:\s+[\w-]+(?:=(?:"[^"]*"|'[^']*'|[\w.-]+))?)*)\s*>"""
CHARACTER_REFERENCE = r"&(?:lt|gt|amp|quot|#\d+|#x[0-9a-fA-F]+);"


class BadEntities(Exception):
    pass


@dataclass
class Entity:
    """Positions count code points."""

    kind: str
    start: int
    end: int
    url: str = ""


def unparsable(why):
    return BadEntities(f"can't parse entities: {why}")


def unescape(source):
    return re.sub(CHARACTER_REFERENCE, lambda match: html.unescape(match[0]), source)


def from_html(source):
    text, entities, opened = "", [], []
    for token in re.finditer(f"{TAG}|[^<]+|<", source):
        closing, tag, attributes = token[1], (token[2] or "").lower(), token[3]
        if not tag:
            if re.search("[<>&]", re.sub(CHARACTER_REFERENCE, "", token[0])):
                raise unparsable(f"Unescaped <, > or & after offset {token.start()}")
            text += unescape(token[0])
        elif closing:
            if not opened or opened[-1][0] != tag:
                raise unparsable(f'Unmatched end tag "{tag}"')
            opened.pop()[1].end = len(text)
        elif tag not in TAGS or (tag == "span" and "tg-spoiler" not in attributes):
            raise unparsable(f'Unsupported start tag "{tag}"')
        else:
            href = re.search(r"""href=(["'])(.*?)\1""", attributes)
            entity = Entity(TAGS[tag], len(text), len(text), unescape(href[2]) if href else "")
            if not (tag == "code" and opened and opened[-1][0] == "pre"):  # Names a language.
                entities.append(entity)
            opened.append((tag, entity))
    if opened:
        raise unparsable(f'Can\'t find end tag corresponding to start tag "{opened[-1][0]}"')
    return text, entities


def from_json(text, listed):
    index_at, units = {0: 0}, 0
    for index, character in enumerate(text, 1):
        units += utf16_length(character)
        index_at[units] = index
    entities = []
    for item in listed:
        kind, offset, length = item["type"], item["offset"], item["length"]
        if kind not in OUTERMOST_FIRST:
            raise unparsable(f'Unsupported type "{kind}"')
        if offset not in index_at:
            raise BadEntities(f"entity begins at a bad UTF-16 offset {offset}")
        if length < 0 or offset + length not in index_at:
            raise BadEntities(f"entity beginning at offset {offset} has a bad end")
        start, end = index_at[offset], index_at[offset + length]
        url = text[start:end] if kind == "url" else item.get("url", "")
        if kind == "text_mention":
            url = f"tg://user?id={item['user']['id']}"
        entities.append(Entity(kind, start, end, url))
    return entities


def check(entities):
    if len(entities) > 100 or sum(12 + len(each.url.encode()) for each in entities) > 9500:
        raise BadEntities("ENTITIES_TOO_LONG")
    for url in (each.url for each in entities if each.kind == "text_link"):
        parts = urlsplit(url if "://" in url else f"http://{url}")
        dotted = re.fullmatch(r"[\w.-]+\.[\w.-]+", parts.hostname or "")
        if not (parts.scheme == "tg" or (parts.scheme in ("http", "https") and dotted)):
            raise BadEntities(f"entity URL '{url}' is invalid: Wrong HTTP URL")


def may_hold(outer, inner):
    if outer.kind in CODE:
        return False
    if outer.kind in EMPHASIS or inner.kind in EMPHASIS:
        return True
    return outer.kind in QUOTES and inner.kind not in QUOTES and inner.end <= outer.end


def surviving(entities):
    """Telegram drops an empty or wrongly nested entity without complaint."""
    kept = []
    for entity in sorted(entities, key=lambda e: (e.start, -e.end, OUTERMOST_FIRST.index(e.kind))):
        around = [outer for outer in kept if outer.end > entity.start]
        if entity.end > entity.start and all(may_hold(outer, entity) for outer in around):
            kept.append(entity)
    return kept


def cleaned(text):
    return re.sub(r"[\x00-\x09\x0b-\x1f]", " ", text.replace("\r", ""))


def show(text, entities):
    first = min((entity.start for entity in entities), default=len(text))
    trimmed = cleaned(text[:first]).lstrip() + cleaned(text[first:])  # An entity keeps its indent.
    seen, prose, links = Seen(trimmed.rstrip()), text, []
    for entity in surviving(entities):
        covered = text[entity.start : entity.end]
        if entity.kind in STYLES:
            seen.styles.append((STYLES[entity.kind], cleaned(covered)))
        if entity.url.startswith("tg://user?id="):
            seen.pings.append(entity.url.partition("=")[2])
        elif entity.kind in LINKS:
            links.append((entity.start, entity.url))
        if entity.kind in CODE + LINKS:
            prose = prose[: entity.start] + " " * len(covered) + prose[entity.end :]
    links += [(match.start(), match[0]) for match in re.finditer(BARE_URL, prose)]
    seen.links = [url for _, url in sorted(links)]
    seen.pings += re.findall(r"(?<!\w)@[A-Za-z0-9_]{4,32}\b", re.sub(BARE_URL, " ", prose))
    return seen
