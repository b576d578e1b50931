"""The two ways to reach SQLite. Only a Writer can write, and only a transaction makes one."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec

STEPS = "steps taken"


class Reader:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def query(self, sql: str, *values: object, **named: object) -> sqlite3.Cursor:
        if not sql.lstrip().startswith("SELECT"):
            raise RuntimeError("a write needs a transaction")
        return self._db.execute(sql, named or values)

    def value(self, sql: str, *values: object, **named: object) -> Any:
        """The first column of the first row, or None."""
        row = self.query(sql, *values, **named).fetchone()
        return row[0] if row else None

    def get(self, key: str, default: Any = None) -> Any:
        value = self.value("SELECT value FROM meta WHERE key = ?", key)
        return default if value is None else value

    def memory(self, owner: str) -> dict[str, Any]:
        """The JSON values that were last given to `remember`."""
        return msgspec.json.decode(self.get(f"memory of {owner}", b"{}"), type=dict)


class Writer(Reader):
    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self._is_open = True
        self.steps = 0  # The ledger's count, if this transaction has added to it.

    def close(self) -> None:
        self._is_open = False

    def execute(self, sql: str, *values: object, **named: object) -> sqlite3.Cursor:
        return self._open_db().execute(sql, named or values)

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._open_db().executemany(sql, rows)

    @contextmanager
    def undone(self) -> Iterator[None]:
        """What the block writes is rolled back at its end."""
        self.execute("SAVEPOINT trial")
        yield
        self.execute("ROLLBACK TO trial")
        self.execute("RELEASE trial")

    def count_step(self) -> None:
        """For what cannot be undone, such as a start. An older copy of the ledger has fewer."""
        query = """INSERT INTO meta VALUES (?, 1)
                   ON CONFLICT DO UPDATE SET value = value + 1 RETURNING value"""
        [[self.steps]] = self.execute(query, STEPS)

    def put(self, key: str, value: object) -> None:
        self.execute("REPLACE INTO meta VALUES (?, ?)", key, value)

    def remember(self, owner: str, memory: dict[str, Any]) -> None:
        if memory != self.memory(owner):
            self.put(f"memory of {owner}", msgspec.json.encode(memory))

    def _open_db(self) -> sqlite3.Connection:
        # SQLite rolls a transaction back by itself after some errors, such as a full disk.
        if not (self._is_open and self._db.in_transaction):
            raise RuntimeError("this transaction has ended")
        return self._db
