"""A worker's side of the tables, on one connection that its threads share."""

from contextlib import ExitStack
from threading import Lock
from typing import Any

from runner.api import Host
from runner_builtins.cluster.database import (
    Connection,
    address_of,
    connect,
    failures_named,
    fetch_all,
)

# A claim whose answer was lost holds for less long than the ticking host bears our silence.
_CLAIM = """
    UPDATE attempts SET state = 'running', worker = %(worker)s, ticket = %(ticket)s,
        host = %(host)s, started_at = coalesce(started_at, now())
    WHERE key = %(key)s AND (state = 'waiting'
        OR state = 'running' AND ticket = %(ticket)s AND started_at > now() - interval '1 minute')
    RETURNING errand"""

_BEAT = """
    INSERT INTO workers VALUES (%s, %s, %s, now()) ON CONFLICT (identity)
    DO UPDATE SET host = excluded.host, queues = excluded.queues, heard_at = now()"""


class Claims:
    """Every method raises RunnerError if the database is out of reach, and may be called again."""

    def __init__(self, host: Host) -> None:
        self.tickets: set[str] = set()  # Of the claims that a thread is looking after.
        self._host = host
        self._guard = Lock()
        self._open = ExitStack()
        self._db: Connection | None = None

    def claim(self, key: str, ticket: str, name: str) -> bytes | None:
        """The errand, if it is ours to run."""
        values = {"key": key, "ticket": ticket, "worker": self._host.identity, "host": name}
        return next((errand for (errand,) in self._query(_CLAIM, values)), None)

    def submit(self, key: str, report: bytes) -> None:
        self._query(
            """UPDATE attempts SET state = 'done', report = %s, errand = NULL
               WHERE key = %s AND state = 'running'""",
            (report, key),
        )
        self._host.forget(key)

    def tend(self) -> None:
        """Passes on cancellations, and reports what an outage or a killed process left open."""
        query = (
            "SELECT key, ticket, must_stop FROM attempts WHERE worker = %s AND state = 'running'"
        )
        for key, ticket, must_stop in self._query(query, (self._host.identity,)):
            if ticket not in self.tickets:
                self.submit(key, self._host.report(key))
            elif must_stop:
                self._host.cancel(key)

    def beat(self, name: str, queues: list[str]) -> None:
        self._query(_BEAT, (self._host.identity, name, queues))

    def sign_off(self) -> None:
        self.tend()
        self._query("DELETE FROM workers WHERE identity = %s", (self._host.identity,))

    def _query(self, query: str, values: Any) -> list[tuple[Any, ...]]:
        with self._guard, failures_named():
            if not self._db or self._db.closed:
                self._open.close()
                self._db = self._open.enter_context(connect(address_of(self._host.target())))
            return fetch_all(self._db, query, values)
