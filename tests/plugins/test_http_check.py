import gzip
import socket
import threading
from contextlib import contextmanager

import pytest

from fakes.context import context
from runner.api import JobError
from runner_builtins.collectors.http_check import http_check

WELL = "服务正常"


def failure(url, **params):
    try:
        http_check(context(), url, **params)
    except JobError as error:
        return str(error).removeprefix(f"{url} ")


@pytest.mark.parametrize(
    ("params", "said"),
    [
        ({"status": 301}, None),
        ({"status": 301, "contains": "moved"}, None),
        ({"status": 302}, "answered 301"),
        ({"status": [200, 302]}, None),
        ({"status": [200, 301], "contains": "here"}, None),
        ({"contains": "here"}, None),
    ],
)
def test_a_redirect_is_followed_unless_it_is_what_is_expected(site, params, said):
    site.pages |= {"/": (301, {"Location": "/new"}, b"moved"), "/new": (200, {}, b"here")}
    assert failure(site.url, **params) == said


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ({"Content-Type": "text/html; charset=gbk"}, WELL.encode("gbk")),
        ({"Content-Type": "text/html"}, f'<meta charset="gbk"><p>{WELL}</p>'.encode("gbk")),
        ({"Content-Type": "text/html"}, WELL.encode()),
        ({"Content-Type": "text/html; charset=nonsense"}, WELL.encode()),
        ({"Content-Encoding": "gzip"}, gzip.compress(b" " * 200_000 + WELL.encode())),
    ],
    ids=range(5),
)
def test_words_are_found_in_the_pages_own_encoding(site, headers, body):
    site.pages["/"] = (200, headers, body)
    assert failure(site.url, contains=WELL) is None
    assert failure(site.url, contains="故障") == 'does not contain "故障"'


@contextmanager
def endless(status, kind=b"audio/mpeg"):
    """Sends a few bytes, and then holds the connection until the client closes it."""
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve():
            with server.accept()[0] as client:
                client.recv(4096)
                client.sendall(b"HTTP/1.0 %d X\r\nContent-Type: %b\r\n\r\non air" % (status, kind))
                client.recv(1)

        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{server.getsockname()[1]}"


@pytest.mark.parametrize(
    ("status", "params", "said"),
    [
        (200, {}, None),
        (200, {"max_seconds": 60}, None),
        (200, {"contains": "on air"}, None),
        (503, {"contains": "off"}, "answered 503"),
        (200, {"contains": "off", "timeout": 0.1}, "did not answer within 0.1s"),
    ],
)
def test_a_stream_is_read_no_further_than_needed(status, params, said):
    with endless(status) as url:
        assert failure(url, **{"timeout": 5} | params) == said


def test_a_page_that_breaks_off_is_unreachable(site):
    site.pages["/"] = (200, {"Content-Length": 100}, b"half")
    assert failure(site.url, contains="whole").startswith("cannot be reached")
    assert failure(site.url).startswith("cannot be reached")


def test_max_seconds_is_for_all_of_a_page_that_has_no_length():
    with endless(200, b"text/html") as url:
        assert failure(url, max_seconds=60, timeout=0.1) == "did not answer within 0.1s"
