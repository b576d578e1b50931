"""The items of one feed that the job has not reported yet."""

import html
import re
import textwrap
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urljoin

from runner.api import JobError, Reply
from runner_builtins.collectors.feed_identity import Trace, bare_key, recognise, trace_of
from runner_builtins.collectors.feed_reading import date_of, link_of, parse, readings
from runner_builtins.collectors.fetch import require_whole
from runner_builtins.collectors.urls import base_of, shown


class Options(NamedTuple):
    limit: int
    first_run: str
    summary_chars: int
    remembered: int  # Beyond those now in the feed, since items drop out and come back.


class News(NamedTuple):
    items: list[str]
    memory: dict[str, Any]
    has_more: bool


def news_in(url: str, page: Reply, memory: dict[str, Any], options: Options) -> News:
    entries = _entries(url, page)
    items = {trace_of(item): item for item in _oldest_first(entries)}
    if "items" in memory or "seen" in memory:
        remembered = [Trace(*each.split(",")) for each in memory.get("items", [])]
    else:  # A feed's whole archive is not news.
        remembered = list(items) if options.first_run == "silent" else list(items)[: -options.limit]
    known, gone = recognise(list(items), remembered)
    seen = memory.get("seen", [])
    if seen and len(known) < len(items):
        named, seen = _take_bare_keys(set(seen), page, entries)
        known |= named
    # What is over the limit stays unseen, and comes with the next run.
    unseen = [trace for trace in items if trace not in known]
    new = unseen[: options.limit]
    kept = gone[-options.remembered :] + [trace for trace in items if trace in known] + new
    base = base_of(page.url)
    return News(
        [_render(items[trace], base, options.summary_chars) for trace in reversed(new)],
        {"items": list(map(",".join, kept)), "seen": seen},
        has_more=len(unseen) > len(new),
    )


def _entries(url: str, page: Reply) -> list[Any]:
    from xml.sax import SAXException

    require_whole(url, page, "bad_feed")
    parsed = parse(page)
    is_malformed = isinstance(parsed.get("bozo_exception"), SAXException)
    if not parsed.entries and (not parsed.get("version") or is_malformed):
        raise JobError(f"{shown(url)} is not a readable RSS or Atom feed", "bad_feed")
    return list(parsed.entries)


def _oldest_first(entries: list[Any]) -> list[Any]:
    items = entries[::-1]
    return sorted(items, key=date_of) if all(map(date_of, items)) else items


def _take_bare_keys(
    seen: set[str], page: Reply, entries: list[Any]
) -> tuple[set[Trace], list[str]]:
    """The items that `seen` names, and its other keys. An old checkpoint has only that list.

    A key is used up once its items have traces, or it would hide later items that share it.
    """
    found = {
        (trace_of(item), key)
        for reading in readings(page)
        if len(reading) == len(entries)
        for item, key in zip(entries, map(bare_key, reading), strict=True)
        if key in seen
    }
    return {trace for trace, _ in found}, sorted(seen - {key for _, key in found})


def _render(item: Any, base: str, summary_chars: int) -> str:
    title, summary = _plain(item, "title"), _plain(item, "summary")
    if len(summary) > summary_chars:
        summary = "".join(textwrap.wrap(summary, summary_chars)[:1]) + "…" if summary_chars else ""
    if link := link_of(item) or item.get("link"):
        with suppress(ValueError):  # A malformed link is shown as it is.
            link = urljoin(base, link)
    lines = (title, link, summary if summary != title else "")
    return "\n".join(filter(None, lines)) or "(an item without text)"


def _plain(item: Any, field: str) -> str:
    text: str = item.get(field, "")
    if "html" in item.get(f"{field}_detail", {}).get("type", "html"):
        # feedparser has sanitised it, so each "<" that is left starts a tag.
        text = re.sub(r"</?(?:p|br|div|li|tr|td|h[1-6])\b[^<>]*>", " ", text)
        text = html.unescape(re.sub(r"<[^<>]*>", "", text))
    return " ".join(text.split())
