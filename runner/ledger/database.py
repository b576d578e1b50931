"""Opening the ledger, migrating it, and writing to it in transactions."""

import fcntl
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Self

import msgspec

from runner import idle
from runner.errors import RunnerError
from runner.home import Home
from runner.ledger.handoffs import Handoffs
from runner.ledger.jobs import Jobs
from runner.ledger.messages import Messages
from runner.ledger.runs import Runs
from runner.ledger.schema import MIGRATIONS
from runner.ledger.spending import Spending
from runner.ledger.visits import Visits
from runner.registry.model import Settings

BUSY_SECONDS = 60


class Ledger:
    """One connection. It must stay in its thread, and be closed before a fork."""

    def __init__(self, home: Home, *, read_only: bool = False) -> None:
        self._home = home
        # Reading a home that was never ticked creates nothing.
        empty = read_only and not home.ledger.exists()
        with ExitStack() as resources:
            self.db = sqlite3.connect(
                ":memory:" if empty else home.ledger, timeout=BUSY_SECONDS, isolation_level=None
            )
            resources.callback(self.db.close)
            self.db.row_factory = sqlite3.Row
            if empty:
                self.db.executescript("".join(MIGRATIONS))
            elif not read_only or self._version() < len(MIGRATIONS):
                self._join(resources)
            self.db.executescript("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
            self._resources = resources.pop_all()
        self.jobs = Jobs(self.db)
        self.runs = Runs(self.db)
        self.messages = Messages(self.db)
        self.spending = Spending(self.db)
        self.handoffs = Handoffs(self.db)
        self.visits = Visits(self.db)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Holds the write lock. Any write may create work, so the next tick cannot be idle."""
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            idle.revoke(str(self._home.root))
            yield

    @contextmanager
    def turn(self) -> Iterator[None]:
        """A transaction for workers, who write often and at once.

        The kernel wakes the next in line at once, where SQLite would have it sleep and try again.
        This wait has no end, so it is not for ticks, which would pile up behind a stopped writer.
        """
        line = os.open(f"{self._home.locks}/writers.lock", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(line, fcntl.LOCK_EX)
            with self.transaction():
                yield
        finally:
            os.close(line)

    def cancel_queued(self, job_id: int, code: str, now: float) -> None:
        """A run that is abroad ends only when its queue has confirmed that."""
        self.handoffs.ask_to_stop(job_id, code)
        for run in self.runs.live(job_id):
            if run.status == "queued" and not run.is_abroad:
                self.runs.cancel(run, code, now)

    def get(self, key: str, default: Any = None) -> Any:
        row = self.db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
        return row[0] if row else default

    def put(self, key: str, value: object) -> None:
        self.db.execute("REPLACE INTO meta VALUES (?, ?)", (key, value))

    def identity(self) -> str:
        """Tells this ledger from other homes'. Needs a transaction."""
        self.db.execute("INSERT OR IGNORE INTO meta VALUES ('identity', lower(hex(randomblob(6))))")
        return str(self.get("identity"))

    def settings(self) -> Settings:
        return msgspec.json.decode(self.get("settings", b"{}"), type=Settings)

    def memory(self, owner: str) -> dict[str, Any]:
        return msgspec.json.decode(self.get(f"memory of {owner}", b"{}"), type=dict)

    def remember(self, owner: str, memory: dict[str, Any]) -> None:
        if memory != self.memory(owner):
            self.put(f"memory of {owner}", msgspec.json.encode(memory))

    def _version(self) -> int:
        version: int = self.db.execute("PRAGMA user_version").fetchone()[0]
        if version > len(MIGRATIONS):
            raise RunnerError(
                f"{self._home.ledger} was written by a newer tickrunner (schema {version}; "
                f"this one knows {len(MIGRATIONS)}). Upgrade tickrunner; nothing was changed"
            )
        return version

    def _join(self, resources: ExitStack) -> None:
        """Writers share a lock, which a migration needs for itself. filelock has no shared mode."""
        self._version()
        self._home.prepare()
        lock = resources.enter_context(open(self._home.locks / "schema.lock", "ab"))  # noqa: SIM115
        patience = time.monotonic() + BUSY_SECONDS / 20
        while True:
            fcntl.flock(lock, fcntl.LOCK_SH)
            if self._version() == len(MIGRATIONS):
                return
            fcntl.flock(lock, fcntl.LOCK_UN)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if time.monotonic() > patience and self._version():
                    raise RunnerError(
                        "the ledger must be upgraded, which waits for the jobs that are running; "
                        "nothing new starts until they end"
                    ) from None
                time.sleep(0.01)
            else:
                self._migrate()

    def _migrate(self) -> None:
        done = self._version()
        if not done:
            self.db.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
        steps = "".join(MIGRATIONS[done:])
        self.db.executescript(
            f"BEGIN IMMEDIATE; {steps}; PRAGMA user_version = {len(MIGRATIONS)}; COMMIT"
        )
