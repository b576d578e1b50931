"""A loopback HTTP server."""

import threading
import zlib
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes


def tagged(body, kind="text/html; charset=utf-8"):
    """A page that has an ETag, and answers 304 to a request that names it."""
    body = body if isinstance(body, bytes) else body.encode()
    tag = f'"{zlib.crc32(body)}"'

    def answer(request):
        if request.headers["If-None-Match"] == tag:
            return 304, {"ETag": tag}, b""
        return 200, {"ETag": tag, "Content-Type": kind}, body

    return answer


class Site:
    """`pages` maps a path to (status, headers, body), or to a function that answers."""

    def __init__(self):
        self.pages = {}
        self.requests = []
        self.closing = threading.Event()
        site = self

        class Handler(BaseHTTPRequestHandler):
            def serve(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = Request(self.command, self.path, self.headers, body)
                site.requests.append(request)
                answer = site.answer(request)
                if answer is None:  # Hang up.
                    return
                status, headers, body = answer
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, str(value))
                with suppress(ConnectionError):  # The client may have been killed.
                    self.end_headers()
                    self.wfile.write(body)

            do_GET = do_POST = do_PUT = do_HEAD = serve

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"

    def answer(self, request):
        page = self.pages.get(request.path, (404, {}, b"no such page"))
        return page(request) if callable(page) else page

    def stall(self, _request=None):
        self.closing.wait(60)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
