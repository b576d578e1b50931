"""The one HTTP client: its timeouts, its size limits, and which failures are worth a retry.

Importing requests is slow and most runs send nothing, so each function imports it on use.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import msgspec

from runner import __version__
from runner.base.deadline import Overdue, in_thread
from runner.base.errors import DeliveryError

if TYPE_CHECKING:
    import requests

_USER_AGENT = f"tickrunner/{__version__}"
_MAX_REPLY_BYTES = 1 << 20
_PIECE_BYTES = 1 << 16
_PASSING = (408, 425, 429)
SLOWEST_UPLOAD = 100_000  # Bytes a second. A large upload gets that much longer to finish.
_CONNECT_SHARE = 0.9  # Connecting must fail first, since then we know that nothing was sent.


class Reply(msgspec.Struct):
    host: str
    url: str  # This is the last URL, if redirects were followed.
    status: int
    reason: str
    headers: Mapping[str, str]
    body: bytes  # A body over the size limit is cut a little past it, so its length shows that.

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")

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
    """`request` is for messages and pings, and `fetch` is for a job that reads from the web.

    `variables` may set HTTPS_PROXY, NO_PROXY and REQUESTS_CA_BUNDLE for `request`.
    """

    def __init__(self, timeout: float, variables: Mapping[str, str]) -> None:
        self._timeout = timeout
        self._variables = {name.upper(): value for name, value in variables.items()}

    def request(self, method: str, url: str, **options: Any) -> Reply:
        """`options` are those of requests. Raises DeliveryError if there is no answer.

        A URL's path is often a credential, so the error quotes no more of it than the host.
        """
        import requests

        host = urlsplit(url).hostname or "the server"
        proxy = self._variables.get("HTTPS_PROXY")
        if proxy and not requests.utils.should_bypass_proxies(url, self._variables.get("NO_PROXY")):
            options["proxies"] = {"https": proxy}
        # A redirect would turn a POST into a GET, whose 200 would pass for a delivery.
        send = partial(self._session.request, method, url, allow_redirects=False, **options)
        timeout = (
            self._timeout + _size_of([options.get("data"), options.get("files")]) / SLOWEST_UPLOAD
        )
        try:
            reply = _exchange(send, timeout, _MAX_REPLY_BYTES)
        except OSError as error:
            raise self._no_answer(host, error) from None
        reply.host = host  # Errors name the host as the user wrote it, and not in Punycode.
        return reply

    def fetch(
        self,
        method: str,
        url: str,
        *,
        timeout: float,
        max_bytes: int | None = None,
        address: str | None = None,
        until: Callable[[Reply], bool] | None = None,
        **options: Any,
    ) -> Reply:
        """Follows redirects, with the proxies, CA bundle and .netrc of the process's environment.

        Given an IP `address`, it connects only there, so it uses none of those and follows no
        redirect. The other `options` are those of requests.

        Reading stops once `until` returns true. It gets a Reply with no body when the headers have
        come, and then one with each piece of the body.

        Raises TimeoutError or ConnectionError if there is no answer. Its message may quote the
        URL, and its `strerror` is the cause in a few words.
        """
        import requests

        if address is None:
            send = partial(requests.request, method, url, **options)
        else:
            send = partial(_request_at, address, method, url, **options)
        try:
            return _exchange(send, timeout, max_bytes, until)
        except requests.RequestException as error:
            raise _builtin_error(error) from error

    @cached_property
    def _session(self) -> "requests.Session":
        import requests

        session = requests.Session()
        session.trust_env = False  # Or ~/.netrc would replace a plugin's Authorization.
        session.verify = self._variables.get("REQUESTS_CA_BUNDLE") or True
        session.headers["User-Agent"] = _USER_AGENT
        return session

    def _no_answer(self, host: str, error: Exception) -> DeliveryError:
        import requests

        cause = _root_cause(error)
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


def _exchange(
    send: Callable[..., "requests.Response"],
    timeout: float,
    max_bytes: int | None,
    until: Callable[[Reply], bool] | None = None,
) -> Reply:
    """`timeout` is for the whole exchange. That of requests starts again with each byte."""
    import requests

    responses: list[requests.Response] = []

    def exchange() -> Reply:
        responses.append(send(timeout=(timeout * _CONNECT_SHARE, timeout + 1), stream=True))
        return _read(responses[0], max_bytes, until)

    try:
        return in_thread(timeout, exchange)
    except Overdue:
        for response in responses:
            with suppress(OSError, RuntimeError, ValueError):  # It has just ended by itself.
                response.raw.shutdown()
    raise requests.ReadTimeout(f"no whole answer within {timeout:g}s") from TimeoutError(
        "timed out"
    )


def _size_of(body: object) -> int:
    if isinstance(body, Mapping | list | tuple):
        return sum(map(_size_of, body.values() if isinstance(body, Mapping) else body))
    return len(body) if isinstance(body, bytes | str) else 0


def _read(
    response: "requests.Response", max_bytes: int | None, until: Callable[[Reply], bool] | None
) -> Reply:
    with response:
        body = bytearray()
        for piece in _as_it_comes(response) if until else response.iter_content(_PIECE_BYTES):
            body += piece
            if max_bytes is not None and len(body) > max_bytes:
                break
            if until and until(_reply(response, piece)):
                break
    return _reply(response, bytes(body))


def _as_it_comes(response: "requests.Response") -> Iterator[bytes]:
    """`iter_content` waits for a full piece, which a slow stream takes long to send."""
    import requests
    import urllib3

    yield b""
    if response.is_redirect:  # requests has read its body already.
        yield from response.iter_content(_PIECE_BYTES)
        return
    try:
        while piece := response.raw.read1(_PIECE_BYTES, decode_content=True):
            yield piece
    except urllib3.exceptions.HTTPError as error:
        raise requests.ConnectionError(error) from error


def _reply(response: "requests.Response", body: bytes) -> Reply:
    return Reply(
        host=urlsplit(response.url).hostname or "the server",
        url=response.url,
        status=response.status_code,
        reason=response.reason,
        headers=response.headers,
        body=body,
    )


def _request_at(
    address: str,
    method: str,
    url: str,
    *,
    timeout: tuple[float, float],
    stream: bool,
    **options: Any,
) -> "requests.Response":
    """Connects to `address`, and keeps the URL's host for the Host header and for TLS."""
    import requests
    import urllib3

    request = requests.Request(method, url, **options).prepare()
    parts = urllib3.util.parse_url(str(request.url))
    request.url = parts._replace(host=f"[{address}]" if ":" in address else address).url
    request.headers.setdefault("Host", str(parts.netloc))
    request.headers.setdefault("User-Agent", _USER_AGENT)
    # A session would read a redirect's whole body, however large, so the adapter is used directly.
    # Retry(False) keeps "Max retries exceeded" out of the errors, but leaves two to convert below.
    adapter = requests.adapters.HTTPAdapter(max_retries=urllib3.Retry(False))
    adapter.init_poolmanager(1, 1, server_hostname=str(parts.host).strip("[]"))
    try:
        response = adapter.send(request, timeout=timeout, stream=stream)
    except urllib3.exceptions.NewConnectionError as error:
        raise requests.ConnectionError(error) from error
    except urllib3.exceptions.ConnectTimeoutError as error:
        raise requests.ConnectTimeout(error) from error
    response.url = url
    return response


def _builtin_error(error: "requests.RequestException") -> OSError:
    """The same failure, as a type that a plugin can catch without importing requests."""
    import requests

    kind = TimeoutError if isinstance(error, requests.Timeout) else ConnectionError
    failure, cause = kind(str(error)), _root_cause(error)
    failure.strerror = getattr(cause, "strerror", None) or str(cause)
    return failure


def _root_cause(error: BaseException) -> BaseException:
    """requests wraps "Connection refused" in three layers of its own.

    The search stops at a ValueError, because that already says what is malformed.
    """
    while not isinstance(error, ValueError) and (inner := error.__cause__ or error.__context__):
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
