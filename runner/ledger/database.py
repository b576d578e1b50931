"""Opening the ledger, migrating it, and writing to it in transactions."""

import fcntl
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

import msgspec

from runner import idle
from runner.base.errors import RunnerError
from runner.base.home import Home
from runner.ledger import faults
from runner.ledger.anchor import Anchor
from runner.ledger.connection import STEPS, Reader, Writer
from runner.ledger.faults import BUSY_SECONDS
from runner.ledger.jobs import Jobs, JobWriter
from runner.ledger.messages import Messages, MessageWriter
from runner.ledger.run_writer import RunWriter
from runner.ledger.runs import Runs
from runner.ledger.schema import JSON_COLUMNS, MIGRATIONS, is_garbled
from runner.model.settings import Settings

SIMULATED = "rehearsed"  # This key is true if the last tick had --now or --no-deliver.
_SMALL_BYTES = 4 << 20  # A ledger up to this size is checked in a few milliseconds.
_decode_settings = lru_cache(1)(msgspec.json.Decoder(Settings).decode)  # Each run asks four times.


class Transaction(Writer):
    """A function that writes takes one of these, so it cannot be called outside a transaction."""

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self.jobs = JobWriter(self)
        self.runs = RunWriter(self)
        self.messages = MessageWriter(self)


class Ledger(Reader):
    """One connection. It must stay in its thread, and be closed before a fork."""

    _has_unsynced = False

    def __init__(self, home: Home, *, read_only: bool = False) -> None:
        self._home, self._anchor = home, Anchor(home)
        self._progress_seen = self._anchor.progress  # Read first, as other processes may raise it.
        was_ticked = self._anchor.was_ticked
        if was_ticked and not (home.ledger.exists() and home.ledger.stat().st_size):
            raise faults.lost()
        try:
            self._open(read_only, was_ticked)
        except sqlite3.DatabaseError as error:
            raise faults.fault_behind(home, error) or error from None

    @classmethod
    def blank(cls) -> Self:
        """One in memory, for a view that has something to say even without the real one."""
        return cls(Home(os.devnull), read_only=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, *__: object) -> None:
        fault = faults.fault_behind(self._home, error)
        self.close()
        if fault:
            raise fault from None

    def close(self) -> None:
        self._resources.close()

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """Holds the write lock. Any write may create work, so the next tick cannot be idle."""
        if self._file != _inode(self._home.ledger):  # SQLite would write on, into a deleted file.
            raise faults.lost()
        self._db.execute("BEGIN IMMEDIATE")
        with self._db, closing(Transaction(self._db)) as tx:
            idle.revoke(str(self._home.root))
            yield tx
            progress = (tx.runs.ids_given(), tx.steps) if tx.steps else None
        if progress:
            self._anchor.note_progress(*progress)

    @contextmanager
    def worker_transaction(self) -> Iterator[Transaction]:
        """A transaction for workers, which write often and all at once.

        They line up on a file lock first. The operating system wakes the next in line at once,
        where SQLite would have it sleep and try again. Ticks must not use this, because the wait
        has no end and they would pile up behind a stopped writer.
        """
        line = os.open(f"{self._home.locks}/writers.lock", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(line, fcntl.LOCK_EX)
            with self.transaction() as tx:
                yield tx
        finally:
            os.close(line)

    @contextmanager
    def unsynced(self) -> Iterator[None]:
        """A commit within this block reaches the disk with the next one after it, or with `sync`.

        A power cut before that undoes it whole, as if it had come a moment earlier.
        """
        self._db.execute("PRAGMA synchronous = NORMAL")
        self._has_unsynced = True
        try:
            yield
        finally:
            self._db.execute("PRAGMA synchronous = FULL")

    def sync(self) -> None:
        if self._has_unsynced:
            with self.worker_transaction() as tx:
                tx.put("synced at", time.time())
            self._has_unsynced = False

    def settings(self) -> Settings:
        return _decode_settings(self.get("settings", b"{}"))

    def present(self, now: float) -> float:
        """`now`, unless `tick --now` has taken this home further."""
        return max(now, self.get("latest_tick", now) if self.get(SIMULATED) else now)

    def release_free_pages(self) -> None:
        self._db.executescript("PRAGMA incremental_vacuum")

    @cached_property
    def is_large(self) -> bool:
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return bool(self.value(query) > _SMALL_BYTES)

    def check(self, *, whatever_its_size: bool = False) -> None:
        """Raises HomeFault unless the ledger is sound. By default a large one is not read."""
        self.require_no_known_fault()
        if whatever_its_size or not self.is_large:
            found = self._db.execute("PRAGMA quick_check(1)").fetchone()[0]
            if found != "ok":
                raise faults.damaged(self._home, found.splitlines()[-1])
        for table, columns in JSON_COLUMNS.items() if whatever_its_size else ():
            if self.value(f"SELECT 1 FROM {table} WHERE {' OR '.join(map(is_garbled, columns))}"):
                raise faults.damaged(self._home, f"a value in its table {table} is garbled")

    def require_no_known_fault(self) -> None:
        if cause := self._anchor.damage:
            raise faults.damaged(self._home, cause)
        newest_run, steps = self._progress_seen
        if self.runs.ids_given() < newest_run or self.get(STEPS, 0) < steps:
            raise faults.outdated()

    def identity_at_rest(self) -> bytes:
        """For the idle check, which then sees any change to the file. Closing makes none now."""
        self._db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        return idle.watch_one(bytes(self._home.ledger))

    def copy_to(self, path: Path) -> None:
        """One consistent state, while other processes go on writing."""
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(path)) as copy:
                self._db.backup(copy)
        except sqlite3.OperationalError as error:  # It is the copy that cannot be written.
            raise RunnerError(f"the ledger cannot be copied to {path.parent}: {error}") from None

    def _open(self, read_only: bool, was_ticked: bool) -> None:
        # Reading a home that was never ticked creates nothing.
        empty = read_only and not self._home.ledger.exists()
        with ExitStack() as resources:
            path = ":memory:" if empty else self._home.ledger
            super().__init__(sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None))
            resources.callback(self._db.close)
            self._db.row_factory = sqlite3.Row
            self._file = _inode(self._home.ledger)
            self.jobs, self.runs, self.messages = Jobs(self), Runs(self), Messages(self)
            if empty:
                self._db.executescript("".join(MIGRATIONS))
            elif was_ticked and not self._version():
                raise faults.lost()
            elif not read_only or self._version() < len(MIGRATIONS):
                self._open_for_writing(resources)
            if not read_only:
                self.require_no_known_fault()
            self._db.executescript("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
            self._resources = resources.pop_all()

    def _version(self) -> int:
        version: int = self._db.execute("PRAGMA user_version").fetchone()[0]
        if version > len(MIGRATIONS):
            raise RunnerError(
                f"{self._home.ledger} was written by a newer tickrunner (schema {version}; "
                f"this one knows {len(MIGRATIONS)}). Upgrade tickrunner; nothing was changed"
            )
        return version

    def _open_for_writing(self, resources: ExitStack) -> None:
        """Takes the lock that writers share, and that a migration needs for itself.

        It uses flock directly, because filelock has no shared mode.
        """
        self._version()
        self._home.prepare()
        lock = resources.enter_context(open(self._home.locks / "schema.lock", "ab"))  # noqa: SIM115
        deadline = time.monotonic() + BUSY_SECONDS / 20
        while True:
            fcntl.flock(lock, fcntl.LOCK_SH)
            if self._version() == len(MIGRATIONS):
                return
            fcntl.flock(lock, fcntl.LOCK_UN)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if time.monotonic() > deadline and self._version():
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
            self._db.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
        elif done < len(MIGRATIONS):
            snapshot = self._home.backups / f"ledger-version-{done}.db"
            snapshot.unlink(missing_ok=True)
            self.copy_to(snapshot)
        steps = "".join(MIGRATIONS[done:])
        self._db.executescript(
            f"BEGIN IMMEDIATE; {steps}; PRAGMA user_version = {len(MIGRATIONS)}; COMMIT"
        )


def _inode(path: Path) -> int | None:
    identity = idle.identity(bytes(path))
    return identity[0] if identity else None
