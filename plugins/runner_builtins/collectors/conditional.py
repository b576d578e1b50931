"""A GET that lets the server answer that nothing has changed."""

import time
from collections.abc import Mapping
from typing import Any

from runner.api import Context, Reply
from runner_builtins.collectors.fetch import fetch
from runner_builtins.collectors.urls import digest, fill


def fetch_if_changed(
    ctx: Context, url: str, headers: Mapping[str, str], timeout: float, validators: dict[str, Any]
) -> tuple[Reply | None, dict[str, Any]]:
    """The page, or None if it is unchanged, and the validators to pass next time."""
    request = digest(fill(ctx, url), {name: fill(ctx, text) for name, text in headers.items()})
    conditions = validators["conditions"] if validators.get("request") == request else {}
    ends = time.monotonic() + timeout
    page = fetch(ctx, url, headers, timeout, as_is=conditions)
    if conditions and page.status == 304:
        if validators["source"] == digest(page.url):
            return None, validators
        # A redirect now leads to another page, whose age says nothing about the one we have.
        page = fetch(ctx, url, headers, max(0.1, round(ends - time.monotonic(), 1)))
    return page, {"request": request, "source": digest(page.url), "conditions": _conditions(page)}


def _conditions(page: Reply) -> dict[str, str]:
    conditions = {}
    if tag := page.headers.get("etag"):
        conditions["If-None-Match"] = tag
    # A page that changed in this very second may change again under the same date.
    if (date := page.headers.get("last-modified")) and date != page.headers.get("date"):
        conditions["If-Modified-Since"] = date
    return conditions
