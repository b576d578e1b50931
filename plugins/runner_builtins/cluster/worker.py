"""`runner worker`. Attempts run in threads of their own, which an outage does not touch."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from threading import Event, Thread
from typing import Any
from uuid import uuid4

from procrastinate import App, PsycopgConnector
from psycopg import AsyncConnection
from psycopg_pool import AsyncConnectionPool

from runner.api import Host, RunnerError
from runner_builtins.cluster.claims import Claims
from runner_builtins.cluster.database import SETTINGS, TASK, UNPREPARED, address_of
from runner_builtins.cluster.guard import guarded

_log = logging.getLogger("tickrunner")
_BEAT_SECONDS = 5
_WAIT_FOR_GUARD = 10  # That of the worker before us may still be ending its runs.


def serve(home: Path, queues: list[str], name: str) -> None:
    for library in ("asyncio", "procrastinate", "psycopg"):  # A traceback for each failed try.
        logging.getLogger(library).setLevel(logging.CRITICAL)
    with Host(home, _WAIT_FOR_GUARD) as host:
        address_of(host.target())  # A mistake in the settings is not worth waiting out.
        with guarded(home):
            Worker(host, queues, name).run()


class _Pool(AsyncConnectionPool):
    """procrastinate borrows a connection for each transaction."""

    @asynccontextmanager
    async def connection(self, timeout: float | None = None) -> AsyncIterator[AsyncConnection[Any]]:
        async with super().connection(timeout) as db:
            await db.execute(SETTINGS)
            yield db


class Worker:
    def __init__(self, host: Host, queues: list[str], name: str) -> None:
        self._host = host
        self._queues = queues
        self._name = name
        self._room = host.target().settings.max_parallel
        self._pool = ThreadPoolExecutor(self._room)
        self._claims = Claims(host)
        self._is_connected = self._is_listening = self._has_ended = False
        self._news = Event()  # Wakes the thread that keeps in touch.
        self._last_said = ""

    def run(self) -> None:
        keeper = Thread(target=self._keep_in_touch)
        keeper.start()
        try:
            asyncio.run(self._listen_until_stopped())
        finally:
            self._pool.shutdown(cancel_futures=True)
            self._has_ended = True
            self._news.set()
            keeper.join()
        with self._enduring():
            self._claims.sign_off()

    def _keep_in_touch(self) -> None:
        while not self._has_ended:
            with self._enduring():
                queues = self._queues if self._is_listening else []
                self._claims.beat(self._name, queues)
                self._is_connected = True
                self._claims.tend()
                if queues:
                    self._say(f"{self._name} listens to {', '.join(queues)}")
            is_idle = self._is_connected and not self._claims.tickets
            self._news.wait(_BEAT_SECONDS if is_idle else 1)
            self._news.clear()

    async def _listen_until_stopped(self) -> None:
        """procrastinate's worker ends when it loses the database, so we start one after another."""
        listening: asyncio.Task[None] | None = None
        while not self._host.is_stopping:
            if (not listening or listening.done()) and self._is_connected:
                listening = asyncio.create_task(self._listen())
            await asyncio.sleep(0.1)
        if listening:
            listening.cancel()

    async def _listen(self) -> None:
        with self._enduring():
            connector = PsycopgConnector(
                pool_factory=_Pool,
                conninfo=address_of(self._host.target()),
                kwargs=dict(UNPREPARED),
                min_size=1,
                max_size=2,
                timeout=5,
            )
            app = App(connector=connector)
            app.task(name=TASK)(self._take)
            async with app.open_async():
                self._is_listening = True
                self._news.set()
                await app.run_worker_async(
                    queues=self._queues,
                    concurrency=self._room,
                    delete_jobs="always",
                    shutdown_graceful_timeout=0,
                    install_signal_handlers=False,
                )
        self._is_listening = False
        await asyncio.sleep(1)

    async def _take(self, key: str) -> None:
        await asyncio.wrap_future(self._pool.submit(self._attempt, key))

    def _attempt(self, key: str) -> None:
        self._claims.tickets.add(ticket := uuid4().hex)
        try:
            with self._enduring():
                if errand := self._claim(key, ticket):
                    _log.info("runs %s", key)
                    self._claims.submit(key, self._host.perform(key, errand))
        finally:
            self._claims.tickets.remove(ticket)  # From here on, `tend` sees to its report.

    def _claim(self, key: str, ticket: str) -> bytes | None:
        while not self._host.is_stopping:
            with self._enduring():
                return self._claims.claim(key, ticket, self._name)
            time.sleep(1)
        return None

    @contextmanager
    def _enduring(self) -> Iterator[None]:
        """A service outlasts whatever goes wrong, and says each thing once."""
        try:
            yield
        except Exception as error:
            self._is_connected = False
            cause = error if isinstance(error, RunnerError) else repr(error.__cause__ or error)
            self._say(f"{self._host.target().redact(str(cause))} (trying again)")

    def _say(self, line: str) -> None:
        if line != self._last_said:
            self._last_said = line
            _log.info("%s", line)
