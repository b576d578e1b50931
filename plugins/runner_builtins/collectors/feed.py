"""`feed`: the RSS or Atom items that the job has not reported yet."""

import hashlib
import html
import io
import re
import textwrap
from typing import Annotated, Any, Literal

from msgspec import Meta

from runner.api import Context, JobError, collector
from runner_builtins.collectors.fetch import MAX_BYTES, fetch

_REMEMBERED = 5000  # Beyond those now in the feed, since items drop out and come back.


@collector("feed")
def feed(
    ctx: Context,
    url: str,
    limit: Annotated[int, Meta(ge=1)] = 20,
    first_run: Literal["newest", "silent"] = "newest",
    summary_chars: Annotated[int, Meta(ge=0)] = 300,
    timeout: float = 20,
    headers: dict[str, str] | None = None,
) -> str:
    """Reports the new items of an RSS or Atom feed."""
    items = {_identity(item): item for item in _oldest_first(ctx, url, headers or {}, timeout)}
    seen: list[str] = ctx.checkpoint.get("seen", [])
    if ctx.checkpoint.get("url") != url:  # A feed's whole archive is not news.
        seen = list(items) if first_run == "silent" else list(items)[:-limit]
    known = set(seen)
    # What is over the limit stays unseen, and comes with the next run.
    new = [key for key in items if key not in known][:limit]
    gone = [key for key in seen if key not in items][-_REMEMBERED:]
    ctx.checkpoint.update(url=url, seen=gone + [key for key in items if key in known] + new)
    return "\n\n".join(_render(items[key], summary_chars) for key in reversed(new))


def _oldest_first(ctx: Context, url: str, headers: dict[str, str], timeout: float) -> list[Any]:
    import feedparser

    page = fetch(ctx, url, headers, timeout)
    if page.status != 200:
        raise JobError(f"{url} answered {page.status}", "check_failed")
    if len(page.body) > MAX_BYTES:
        raise JobError(f"{url} is larger than {MAX_BYTES >> 20} MiB", "bad_feed")
    known = {"content-location": page.url, "content-type": page.headers.get("content-type", "")}
    # As a stream: feedparser would take bare bytes for the name of a file to open.
    parsed = feedparser.parse(io.BytesIO(page.body), response_headers=known)
    if not parsed.entries and (not parsed.get("version") or _is_malformed(parsed)):
        raise JobError(f"{url} is not a readable RSS or Atom feed", "bad_feed")
    items = parsed.entries[::-1]
    return sorted(items, key=_date) if all(map(_date, items)) else list(items)


def _date(item: Any) -> Any:
    return item.get("published_parsed") or dict(item).get("updated_parsed")


def _is_malformed(parsed: Any) -> bool:
    from xml.sax import SAXException

    return isinstance(parsed.get("bozo_exception"), SAXException)


def _identity(item: Any) -> str:
    key = item.get("id") or item.get("link") or f"{item.get('title')}\n{item.get('summary')}"
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()[:16]


def _render(item: Any, summary_chars: int) -> str:
    title, summary = _plain(item, "title"), _plain(item, "summary")
    if len(summary) > summary_chars:
        summary = "".join(textwrap.wrap(summary, summary_chars)[:1]) + "…" if summary_chars else ""
    lines = (title, item.get("link"), summary if summary != title else "")
    return "\n".join(filter(None, lines)) or "(an item without text)"


def _plain(item: Any, field: str) -> str:
    text: str = item.get(field, "")
    if "html" in item.get(f"{field}_detail", {}).get("type", "html"):
        # feedparser has sanitised it, so each "<" that is left starts a tag.
        text = re.sub(r"</?(?:p|br|div|li|tr|td|h[1-6])\b[^<>]*>", " ", text)
        text = html.unescape(re.sub(r"<[^<>]*>", "", text))
    return " ".join(text.split())
