"""The WSGI application behind `POST /hooks/JOB`."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from threading import Lock
from typing import Any
from urllib.parse import parse_qs
from wsgiref.types import StartResponse, WSGIEnvironment

import msgspec

from runner import idle
from runner.base.errors import EXPECTED, BrokenRegistry, explain
from runner.base.home import Home
from runner.base.log import logger
from runner.engine.runtime import Runtime
from runner.engine.sync import refresh
from runner.features.events.intake import Refusal, accept, data_in
from runner.features.events.plugin import secret_names_of
from runner.features.events.signatures import Header, delivery_id, is_authentic
from runner.ledger.jobs import JobState

_PREFIX = "/hooks/"
_DECOY = os.urandom(24).hex()  # A job that does not exist gets the same work as a wrong secret.


class Webhooks:
    def __init__(self, home: Home, on_stored: Callable[[], object]) -> None:
        self._home, self._on_stored = home, on_stored
        self._fingerprint, self._reading = b"", Lock()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
        try:
            status, answer = 202, self._receive(environ)
        except Refusal as refusal:
            status, answer = refusal.status, {"error": str(refusal)}
        except EXPECTED as error:
            logger().error("a webhook was refused: %s", explain(error))
            status, answer = 503, {"error": "the event was not stored; try again later"}
        headers = {"Content-Type": "application/json"}
        headers |= {"Retry-After": "60"} if status in (429, 503) else {}
        headers |= {"Allow": "POST"} if status == 405 else {}
        start_response(f"{status} {HTTPStatus(status).phrase}", list(headers.items()))
        return [msgspec.json.encode(answer) + b"\n"]

    def _receive(self, environ: WSGIEnvironment) -> dict[str, Any]:
        def header(name: str) -> str:
            return str(environ.get(f"HTTP_{name.upper().replace('-', '_')}", "")).strip()

        path = environ["PATH_INFO"].encode("latin-1").decode(errors="replace")
        if not path.startswith(_PREFIX):
            raise Refusal(404, f"webhooks go to {_PREFIX}JOB")
        if environ["REQUEST_METHOD"] != "POST":
            raise Refusal(405, "a webhook is a POST")
        job, body = path.removeprefix(_PREFIX), environ["wsgi.input"].read()
        with Runtime(self._home) as runtime:
            secrets = self._secrets_of(runtime, job) or [_DECOY]
            if not any(is_authentic(each, header, body, time.time()) for each in secrets):
                raise Refusal(401, "the secret is wrong, or there is no such job")
            stored = accept(runtime, job, "webhook", delivery_id(header), _data(header, body))
        self._on_stored()
        return stored

    def _secrets_of(self, runtime: Runtime, name: str) -> list[str]:
        with self._reading:
            if (fingerprint := idle.fingerprint(str(self._home.root))) != self._fingerprint:
                with suppress(BrokenRegistry):  # As for a tick, the last good copy holds.
                    refresh(runtime)
                self._fingerprint = fingerprint
        row, secrets = runtime.ledger.jobs.named(name), runtime.secrets()
        if not (row and row.spec and row.state != JobState.REMOVED):
            return []
        values = ((secrets.get(each) or "").strip() for each in secret_names_of(row.job()))
        return list(filter(None, values))


def _data(header: Header, body: bytes) -> Any:
    """By default, GitHub sends its JSON as the one field of a form."""
    if header("X-GitHub-Event") and body.startswith(b"payload="):
        body = parse_qs(body.decode(errors="replace")).get("payload", [""])[0].encode()
    return data_in(body)
