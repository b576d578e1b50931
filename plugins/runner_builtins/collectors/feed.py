"""`feed`: the RSS or Atom items that the job has not reported yet."""

from typing import Annotated, Literal

from msgspec import Meta

from runner.api import Context, collector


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
    from runner_builtins.collectors.feed_items import news_in
    from runner_builtins.collectors.fetch import fetch

    page = fetch(ctx, url, headers or {}, timeout)
    return news_in(ctx, url, page, limit, first_run, summary_chars)
