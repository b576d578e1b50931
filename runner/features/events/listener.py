"""Serving the webhooks with waitress, on a socket of our own or on systemd's."""

import logging
import os
import signal
import socket
import time
from threading import Event
from typing import Any

from waitress import wasyncore
from waitress.server import create_server

from runner.base.errors import EXPECTED, RunnerError, explain
from runner.base.home import Home
from runner.base.log import logger
from runner.engine.pool import start_workers
from runner.engine.queue import workers_for_runs
from runner.engine.runtime import Runtime
from runner.features.events.webhooks import Webhooks
from runner.model.decisions import MAX_EVENT_BYTES

_FIRST_PASSED_SOCKET = 3
_PAUSE = 0.25  # Workers are started at most this often, so that a burst does not start one each.
_SILENT_SECONDS = 10  # A connection that says nothing for this long is closed.


def passed_socket() -> socket.socket | None:
    if os.environ.get("LISTEN_PID") != str(os.getpid()):
        return None
    os.set_inheritable(_FIRST_PASSED_SOCKET, False)
    return socket.socket(fileno=_FIRST_PASSED_SOCKET)


def own_socket(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise RunnerError(f"cannot listen on port {port}: {cause}") from None


def serve(home: Home, listening: socket.socket, idle_seconds: float) -> None:
    """Until a signal comes, or no connection has been open for that long."""
    has_events, must_stop, channels = Event(), Event(), dict[int, Any]()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: must_stop.set())
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # A burst is no trouble.
    server: Any = create_server(
        Webhooks(home, has_events.set),
        map=channels,
        sockets=[listening],
        max_request_body_size=MAX_EVENT_BYTES + 1,
        channel_timeout=_SILENT_SECONDS,
        cleanup_interval=1,
        ident="tickrunner",
    )
    last_used = last_start = time.monotonic()
    # It ends only between two turns of this loop, so systemd keeps any request that comes later.
    while not must_stop.is_set() and time.monotonic() - last_used < idle_seconds:
        wasyncore.loop(timeout=_PAUSE, map=channels, count=1)
        if server.active_channels:
            last_used = time.monotonic()
        if has_events.is_set() and time.monotonic() - last_start >= _PAUSE:
            has_events.clear()
            _start_workers(home)
            last_start = time.monotonic()
    server.task_dispatcher.shutdown()
    if has_events.is_set():
        _start_workers(home)


def _start_workers(home: Home) -> None:
    try:
        with Runtime(home) as runtime:
            start_workers(runtime, workers_for_runs(runtime))
    except EXPECTED as error:
        logger().error("the next tick must start the events' runs: %s", explain(error))
