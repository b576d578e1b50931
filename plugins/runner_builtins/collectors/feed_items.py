"""The items of one feed that the job has not reported yet."""

import html
import re
import textwrap
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

from runner.api import Context, JobError, Reply
from runner_builtins.collectors.feed_identity import Trace, bare_key, recognise, trace_of
from runner_builtins.collectors.feed_reading import date_of, link_of, parse, readings
from runner_builtins.collectors.fetch import MAX_BYTES

_REMEMBERED = 5000  # Beyond those now in the feed, since items drop out and come back.


def news_in(
    ctx: Context, url: str, page: Reply, limit: int, first_run: str, summary_chars: int
) -> str:
    entries = _entries(url, page)
    items = {trace_of(item): item for item in _oldest_first(entries)}
    if ctx.checkpoint.get("url") != url:  # A feed's whole archive is not news.
        archive = list(items) if first_run == "silent" else list(items)[:-limit]
        ctx.checkpoint.update(url=url, items=list(map(",".join, archive)), seen=[])
    remembered = [Trace(*each.split(",")) for each in ctx.checkpoint.get("items", [])]
    known, gone = recognise(list(items), remembered)
    if ctx.checkpoint.get("seen") and len(known) < len(items):
        known |= _take_bare_keys(ctx, page, entries)
    # What is over the limit stays unseen, and comes with the next run.
    new = [trace for trace in items if trace not in known][:limit]
    kept = gone[-_REMEMBERED:] + [trace for trace in items if trace in known] + new
    ctx.checkpoint["items"] = list(map(",".join, kept))
    return "\n\n".join(_render(items[trace], page.url, summary_chars) for trace in reversed(new))


def _entries(url: str, page: Reply) -> list[Any]:
    from xml.sax import SAXException

    if page.status != 200:
        raise JobError(f"{url} answered {page.status}", "check_failed")
    if len(page.body) > MAX_BYTES:
        raise JobError(f"{url} is larger than {MAX_BYTES >> 20} MiB", "bad_feed")
    parsed = parse(page)
    is_malformed = isinstance(parsed.get("bozo_exception"), SAXException)
    if not parsed.entries and (not parsed.get("version") or is_malformed):
        raise JobError(f"{url} is not a readable RSS or Atom feed", "bad_feed")
    return list(parsed.entries)


def _oldest_first(entries: list[Any]) -> list[Any]:
    items = entries[::-1]
    return sorted(items, key=date_of) if all(map(date_of, items)) else items


def _take_bare_keys(ctx: Context, page: Reply, entries: list[Any]) -> set[Trace]:
    """The items that `seen` names. A checkpoint from before traces has only that list.

    A key is used up once its items have traces, or it would hide later items that share it.
    """
    seen = set(ctx.checkpoint["seen"])
    found = {
        (trace_of(item), key)
        for reading in readings(page)
        if len(reading) == len(entries)
        for item, key in zip(entries, map(bare_key, reading), strict=True)
        if key in seen
    }
    ctx.checkpoint["seen"] = sorted(seen - {key for _, key in found})
    return {trace for trace, _ in found}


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
