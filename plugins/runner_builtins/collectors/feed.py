"""`feed`: the RSS or Atom items that the job has not reported yet."""

from collections.abc import Callable, Iterator
from typing import Annotated, Literal

from msgspec import Meta

from runner.api import Context, Finding, Job, collector, hookimpl


@collector("feed")
def feed(
    ctx: Context,
    url: str | Annotated[list[str], Meta(min_length=1)],
    limit: Annotated[int, Meta(ge=1)] = 20,
    first_run: Literal["newest", "silent"] = "newest",
    summary_chars: Annotated[int, Meta(ge=0)] = 300,
    timeout: float = 20,
    headers: dict[str, str] | None = None,
) -> str:
    """Reports the new items of RSS or Atom feeds.

    url: The feeds.
    limit: The most items from each feed in one run.
    first_run: What to send of a feed that is new to the job.
    summary_chars: The length of an item's summary.
    timeout: The seconds to wait for an answer.
    headers: Request headers; ${NAME} comes from the job's secrets.
    """
    from runner_builtins.collectors.feed_list import report

    urls = [url] if isinstance(url, str) else list(dict.fromkeys(url))
    return report(ctx, urls, headers or {}, timeout, limit, first_run, summary_chars)


@hookimpl
def runner_status(jobs: list[Job], checkpoint: Callable[[str], bytes]) -> Iterator[Finding]:
    for job in jobs:
        if job.enabled and job.fields.get("collector") == "feed":
            from runner_builtins.collectors.feed_status import dead_feeds

            yield from dead_feeds(job, checkpoint(job.name))
