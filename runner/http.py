"""Outgoing HTTP for messages and pings: its timeouts, and which failures are worth a retry.

A URL's path is often a credential, so no error from here quotes more of it than the host.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import msgspec

from runner import __version__
from runner.errors import DeliveryError

_MAX_REPLY_BYTES = 1 << 20
_PASSING = (408, 425, 429)


class Reply(msgspec.Struct):
    host: str
    status: int
    headers: Mapping[str, str]
    text: str

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def json(self) -> dict[str, Any]:
        """Empty unless the body is a JSON object. A proxy's error page is not."""
        with suppress(ValueError):
            if isinstance(body := json.loads(self.text), dict):
                return body
        return {}

    def error(
        self, said: object = None, *, permanent: bool | None = None, retry_after: object = None
    ) -> DeliveryError:
        """For a failed request. By default a redirect or a 4xx is permanent."""
        if permanent is None:
            permanent = 300 <= self.status < 500 and self.status not in _PASSING
        words = " ".join(str(said or self.text).split())
        return DeliveryError(
            f"{self.host} answered {self.status}{': ' if words else ''}{words}",
            permanent=permanent,
            retry_after=_seconds(retry_after or self.headers.get("Retry-After")),
        )


class Client:
    """`variables` may set HTTPS_PROXY, NO_PROXY and REQUESTS_CA_BUNDLE."""

    def __init__(self, timeout: float, variables: Mapping[str, str]) -> None:
        import requests

        self._timeout = timeout
        self._variables = {name.upper(): value for name, value in variables.items()}
        self._session = requests.Session()
        self._session.trust_env = False  # Or ~/.netrc would replace a plugin's Authorization.
        self._session.verify = self._variables.get("REQUESTS_CA_BUNDLE") or True
        self._session.headers["User-Agent"] = f"tickrunner/{__version__}"

    def request(self, method: str, url: str, **options: Any) -> Reply:
        """`options` are those of requests. Raises DeliveryError if there is no answer."""
        import requests

        host = urlsplit(url).hostname or "the server"
        proxy = self._variables.get("HTTPS_PROXY")
        if proxy and not requests.utils.should_bypass_proxies(url, self._variables.get("NO_PROXY")):
            options["proxies"] = {"https": proxy}
        try:
            # A redirect would turn a POST into a GET, whose 200 would pass for a delivery.
            with self._session.request(
                method, url, timeout=self._timeout, allow_redirects=False, stream=True, **options
            ) as response:
                body = b""
                for chunk in response.iter_content(1 << 16):
                    if len(body := body + chunk) > _MAX_REPLY_BYTES:
                        break
        except OSError as error:
            raise self._no_answer(host, error) from None
        return Reply(host, response.status_code, response.headers, body.decode(errors="replace"))

    def _no_answer(self, host: str, error: Exception) -> DeliveryError:
        import requests

        cause = root_cause(error)
        if isinstance(error, ValueError):
            return DeliveryError(f"the URL or token for {host} is malformed", permanent=True)
        if isinstance(cause, TimeoutError) and not isinstance(error, requests.ConnectTimeout):
            silence = f"unconfirmed: {host} did not answer within {self._timeout:g}s"
            return DeliveryError(silence, unconfirmed=True)
        if not isinstance(error, requests.RequestException):  # A bad REQUESTS_CA_BUNDLE, say.
            return DeliveryError(str(error))
        words = getattr(cause, "strerror", None) or type(cause).__name__
        if isinstance(cause, ConnectionResetError):
            return DeliveryError(
                f"unconfirmed: {host} hung up without an answer", unconfirmed=1 / 3
            )
        return DeliveryError(f"cannot reach {host}: {words}")


def root_cause(error: BaseException) -> BaseException:
    """requests wraps "Connection refused" in three layers of its own."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return error


def check_url(url: str) -> str:
    """Raises ValueError unless this is an http(s) URL, or will be once `${NAME}` is filled in."""
    url = url.strip()
    if url.startswith("${"):
        return url
    if not url.lower().startswith(("http://", "https://")) or len(url.split()) > 1:
        raise ValueError("expected a URL that starts with https:// or http://")
    with suppress(ValueError):  # The library's own message may quote the password.
        parts = urlsplit(url)
        if parts.hostname and ("${" in parts.netloc or parts.port != 0):
            return url
    raise ValueError("the URL has no usable host and port; in a password, percent-encode symbols")


def _seconds(retry_after: object) -> float | None:
    """Retry-After is a number of seconds or a date."""
    from email.utils import parsedate_to_datetime
    from time import time

    for read in (float, lambda date: parsedate_to_datetime(date).timestamp() - time()):
        with suppress(ValueError):
            return max(0.0, read(str(retry_after)))
    return None
