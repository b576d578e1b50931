"""`http_check`: silent while a URL is healthy, failed while it is not."""

import io
import time
from collections.abc import Callable

from runner.api import Context, JobError, Reply, collector
from runner_builtins.collectors.fetch import fetch
from runner_builtins.collectors.urls import shown

_REDIRECTS = {301, 302, 303, 307, 308}
_STREAMS = ("audio/", "video/", "multipart/", "text/event-stream", "application/ogg")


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
    """Fails unless a URL answers as expected.

    url: The address to fetch.
    status: The expected statuses; by default any 2xx.
    contains: Text that the page must have.
    max_seconds: Fail if the answer takes longer.
    timeout: The seconds to wait for an answer.
    headers: Request headers; ${NAME} comes from the job's secrets.
    """
    wanted = {status} if isinstance(status, int) else set(status or range(200, 300))
    started = time.monotonic()

    def get(seconds: float, follow: bool) -> Reply:
        until = _has_enough(wanted, contains, is_timed=max_seconds is not None)
        return fetch(ctx, url, headers or {}, seconds, allow_redirects=follow, until=until)

    page = get(timeout, follow=not wanted & _REDIRECTS)
    failure = _failure(page, wanted, contains)
    if failure and page.status in _REDIRECTS and wanted & _REDIRECTS and wanted - _REDIRECTS:
        # The page that it leads to may have one of the other statuses.
        page = get(max(0.1, round(started + timeout - time.monotonic(), 1)), follow=True)
        failure = _failure(page, wanted, contains)
    seconds = time.monotonic() - started
    if failure:
        raise JobError(f"{shown(url)} {failure}", "check_failed")
    if max_seconds is not None and seconds > max_seconds:
        raise JobError(f"{shown(url)} took {seconds:.1f}s, over {max_seconds:g}s", "check_failed")
    print(f"{shown(url)} answered {page.status} in {seconds:.2f}s")


def _failure(page: Reply, wanted: set[int], contains: str | None) -> str | None:
    if page.status not in wanted:
        return f"answered {page.status}"
    if contains is None or _has(page, page.body, contains):
        return None
    # Without a charset in the header, requests goes by the page, which may name its own.
    is_declared = "charset" in page.headers.get("content-type", "").lower()
    if not is_declared and contains in _decoded(page.body, None):
        return None
    return f'does not contain "{contains}"'


def _has_enough(wanted: set[int], contains: str | None, is_timed: bool) -> Callable[[Reply], bool]:
    """A stream never ends, so no more is read than the check needs."""
    recent = b""

    def until(piece: Reply) -> bool:
        nonlocal recent
        if piece.status not in wanted:
            return True
        is_stream = piece.headers.get("content-type", "").lower().startswith(_STREAMS)
        if "content-length" in piece.headers or (is_timed and not is_stream):
            return False  # A page may break off, and `max_seconds` is for all of it.
        if not contains:
            return True
        recent = recent[-4 * len(contains) :] + piece.body
        return _has(piece, recent, contains)

    return until


def _has(page: Reply, data: bytes, words: str) -> bool:
    from requests.structures import CaseInsensitiveDict
    from requests.utils import get_encoding_from_headers

    encoding = get_encoding_from_headers(CaseInsensitiveDict(page.headers))
    return words.encode() in data or words in _decoded(data, encoding or "utf-8")


def _decoded(data: bytes, encoding: str | None) -> str:
    import requests

    response = requests.Response()
    response.raw, response.encoding = io.BytesIO(data), encoding
    return response.text
