"""`http_check`: silent while a URL is healthy, failed while it is not."""

import time

from runner.api import Context, JobError, collector
from runner_builtins.collectors.fetch import fetch


@collector("http_check")
def http_check(
    ctx: Context,
    url: str,
    status: int | list[int] | None = None,
    contains: str | None = None,
    max_seconds: float | None = None,
    timeout: float = 20,
    headers: dict[str, str] | None = None,
) -> None:
    """Fails unless a URL answers as expected."""
    started = time.monotonic()
    page = fetch(ctx, url, headers or {}, timeout)
    seconds = time.monotonic() - started
    wanted = [status] if isinstance(status, int) else status or range(200, 300)
    if page.status not in wanted:
        raise JobError(f"{url} answered {page.status}", "check_failed")
    if contains is not None and contains.encode() not in page.body:
        raise JobError(f'{url} does not contain "{contains}"', "check_failed")
    if max_seconds is not None and seconds > max_seconds:
        raise JobError(f"{url} took {seconds:.1f}s, over {max_seconds:g}s", "check_failed")
    print(f"{url} answered {page.status} in {seconds:.2f}s")
