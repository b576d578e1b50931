"""One GET with a size limit, whose failures read as a sentence."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from runner.api import Context, JobError

MAX_BYTES = 20 << 20


class Page(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes  # At most a little over MAX_BYTES.
    url: str


def fetch(ctx: Context, url: str, headers: Mapping[str, str], timeout: float) -> Page:
    """`${NAME}` in the URL and the headers comes from the job's `secrets` and `env`."""
    import requests

    sent = {"User-Agent": "tickrunner", **{key: _fill(ctx, text) for key, text in headers.items()}}
    try:
        with requests.get(_fill(ctx, url), headers=sent, timeout=timeout, stream=True) as response:
            body = bytearray()
            for chunk in response.iter_content(1 << 16):
                body += chunk
                if len(body) > MAX_BYTES:
                    break
            return Page(response.status_code, response.headers, bytes(body), response.url)
    except requests.Timeout:
        raise JobError(f"{url} did not answer within {timeout:g}s", "unreachable") from None
    except requests.RequestException as error:
        raise JobError(f"{url} cannot be reached: {root_cause(error)}", "unreachable") from None


def root_cause(error: BaseException) -> str:
    """requests wraps "Connection refused" in three layers of its own."""
    while not isinstance(error, ValueError) and (inner := error.__cause__ or error.__context__):
        error = inner
    return getattr(error, "strerror", None) or str(error)


def _fill(ctx: Context, text: str) -> str:
    def value(match: re.Match[str]) -> str:
        if match[1] not in ctx.env:
            raise JobError(f'{match[0]} is not set; name it in "secrets"', "missing_secret")
        return ctx.env[match[1]]

    return re.sub(r"\$\{(\w+)\}", value, text)
