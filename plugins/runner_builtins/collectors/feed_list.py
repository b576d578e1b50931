"""Reads a job's feeds side by side, each with a memory of its own."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from runner.api import Context, JobError, Reply
from runner_builtins.collectors.conditional import fetch_if_changed
from runner_builtins.collectors.feed_items import Options, news_in
from runner_builtins.collectors.urls import digest, fill, shown, without_credentials

_AT_ONCE = 16
_SHARE_OF_JOB = 0.7  # The rest of the job's time is for parsing what has come.
_REMEMBERED_EACH, _REMEMBERED_IN_ALL = 5000, 30_000  # An item takes 56 bytes of the checkpoint.

_Memory = dict[str, Any]


def report(
    ctx: Context,
    urls: list[str],
    headers: dict[str, str],
    timeout: float,
    limit: int,
    first_run: str,
    summary_chars: int,
) -> str:
    remembered = min(_REMEMBERED_EACH, _REMEMBERED_IN_ALL // len(urls) + 1)
    options = Options(limit, first_run, summary_chars, remembered)
    memories = {url: _memory_of(ctx.checkpoint, url) for url in urls}
    ends = time.monotonic() + ctx.seconds_left * _SHARE_OF_JOB if len(urls) > 1 else float("inf")

    def get(url: str) -> tuple[Reply | None, _Memory]:
        seconds = round(min(timeout, ends - time.monotonic()), 2)
        if seconds <= 0:
            raise JobError(f"{shown(url)} was not asked, as the job's time ran out", "unreachable")
        return fetch_if_changed(ctx, url, headers, seconds, memories[url].get("validators", {}))

    items, notes, failures = [], [], []
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        answers = {url: pool.submit(get, url) for url in urls}
        for place, url in enumerate(urls, 1):
            had_failed = memories[url].get("failure")
            try:
                new, memories[url] = _read(url, *answers.pop(url).result(), memories[url], options)
            except Exception as error:  # A feed that crashes the parser must not stop the others.
                failures.append(failure := _as_failure(url, error))
                memories[url] = {**memories[url], "failure": str(failure)}
                if not had_failed:
                    notes.append(f"Feed {place} of {len(urls)} cannot be read: {failure}")
                continue
            items += [without_credentials(item, fill(ctx, url)) for item in new]
            if had_failed:
                notes.append(f"Feed {place} of {len(urls)} can be read again: {shown(url)}")
    _fail_if_needed(failures, len(urls))
    ctx.checkpoint = {"feeds": {digest(url): memory for url, memory in memories.items()}}
    return "\n\n".join(notes + items)


def _memory_of(checkpoint: dict[str, Any], url: str) -> _Memory:
    if checkpoint.get("url") == url:  # As stored when a job could have only one feed.
        return {"items": checkpoint.get("items", []), "seen": checkpoint.get("seen", [])}
    return dict(checkpoint.get("feeds", {}).get(digest(url), {}))


def _read(
    url: str, page: Reply | None, validators: _Memory, memory: _Memory, options: Options
) -> tuple[list[str], _Memory]:
    if page is None:
        return [], {key: value for key, value in memory.items() if key != "failure"}
    news = news_in(url, page, memory, options)
    # A 304 would hide the items that still wait.
    return news.items, {**news.memory, "validators": {} if news.has_more else validators}


def _as_failure(url: str, error: Exception) -> JobError:
    if isinstance(error, JobError):
        return error
    return JobError(f"{shown(url)} is not a readable feed ({type(error).__name__})", "bad_feed")


def _fail_if_needed(failures: list[JobError], feeds: int) -> None:
    for failure in failures:
        if feeds == 1 or failure.code == "missing_secret":  # A mistake in the job, not in a feed.
            raise failure
    if len(failures) == feeds:
        raise JobError(f"no feed can be read: {'; '.join(map(str, failures))}", failures[0].code)
