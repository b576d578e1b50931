"""One GET with a size limit, whose failures read as a sentence."""

import re
from collections.abc import Mapping
from typing import Any

from runner.api import Context, JobError, Reply

MAX_BYTES = 20 << 20


def fetch(
    ctx: Context, url: str, headers: Mapping[str, str], timeout: float, **options: Any
) -> Reply:
    """`${NAME}` in the URL and the headers comes from the job's `secrets` and `env`."""
    sent = {"User-Agent": "tickrunner", **{key: _fill(ctx, text) for key, text in headers.items()}}
    http = ctx.target().http
    try:
        return http.fetch(
            "GET", _fill(ctx, url), headers=sent, timeout=timeout, max_bytes=MAX_BYTES, **options
        )
    except TimeoutError:
        raise JobError(f"{url} did not answer within {timeout:g}s", "unreachable") from None
    except ConnectionError as error:
        raise JobError(f"{url} cannot be reached: {error.strerror}", "unreachable") from None


def _fill(ctx: Context, text: str) -> str:
    def value(match: re.Match[str]) -> str:
        if match[1] not in ctx.env:
            raise JobError(f'{match[0]} is not set; name it in "secrets"', "missing_secret")
        return ctx.env[match[1]]

    return re.sub(r"\$\{(\w+)\}", value, text)
