"""One GET with a size limit, whose failures read as a sentence."""

from collections.abc import Mapping
from typing import Any

from runner.api import Context, JobError, Reply
from runner_builtins.collectors.urls import fill, shown, without_credentials

MAX_BYTES = 20 << 20


def fetch(
    ctx: Context,
    url: str,
    headers: Mapping[str, str],
    timeout: float,
    as_is: Mapping[str, str] | None = None,
    **options: Any,
) -> Reply:
    """`${NAME}` in the URL and the headers comes from the job's `secrets` and `env`.

    The headers in `as_is` are not filled in, because a server chose their values.
    """
    sent = {"User-Agent": "tickrunner", **{key: fill(ctx, text) for key, text in headers.items()}}
    sent.update(as_is or {})
    http = ctx.target().http
    try:
        return http.fetch(
            "GET", fill(ctx, url), headers=sent, timeout=timeout, max_bytes=MAX_BYTES, **options
        )
    except TimeoutError:
        raise JobError(f"{shown(url)} did not answer within {timeout:g}s", "unreachable") from None
    except ConnectionError as error:
        # The cause quotes a URL that is malformed.
        address = fill(ctx, url)
        cause = without_credentials(str(error.strerror).replace(address, shown(url)), address)
        raise JobError(f"{shown(url)} cannot be reached: {cause}", "unreachable") from None


def require_whole(url: str, page: Reply, code_if_large: str = "check_failed") -> None:
    if page.status not in (200, 203):  # 203 is a 200 that came through a proxy.
        raise JobError(f"{shown(url)} answered {page.status}", "check_failed")
    if len(page.body) > MAX_BYTES:
        raise JobError(f"{shown(url)} is larger than {MAX_BYTES >> 20} MiB", code_if_large)
