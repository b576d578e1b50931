"""The SQL of a repair: mostly copying what can be read of a damaged ledger into a new one."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from runner.ledger.connection import Reader, Writer
from runner.ledger.schema import JSON_COLUMNS, MIGRATIONS, is_garbled

Row = tuple[Any, ...]
_LAST_ROWID = 2**62
_PAGE = 4096


def salvage(damaged: Path, new: Path) -> list[str]:
    """Returns the tables that have lost rows, or may have."""
    if damaged.exists():  # A page that was cut short would be read as if it ended in zeros.
        os.truncate(damaged, damaged.stat().st_size // _PAGE * _PAGE)
    with closing(sqlite3.connect(damaged)) as old, closing(sqlite3.connect(new)) as db:
        version = 0
        with suppress(sqlite3.DatabaseError):
            old.execute("PRAGMA writable_schema = ON")  # Or a file that was cut short is refused.
            version = old.execute("PRAGMA user_version").fetchone()[0]
        is_readable = 0 < version <= len(MIGRATIONS)
        version = version if is_readable else len(MIGRATIONS)
        db.executescript(
            f"""PRAGMA auto_vacuum = INCREMENTAL; BEGIN; {"".join(MIGRATIONS[:version])};
                PRAGMA user_version = {version}; COMMIT"""
        )
        query = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite*'"
        tables = [name for (name,) in db.execute(query)]
        harmed = {name for name in tables if not (is_readable and _copy(old, db, name))}
        harmed |= _delete_garbled(db, tables)
        _copy_names_of_jobs(old, db)
        harmed |= _delete_orphans(db)
        with suppress(sqlite3.DatabaseError):
            for (given,) in old.execute("SELECT seq FROM sqlite_sequence WHERE name = 'runs'"):
                _reserve_run_ids(db, given)
        db.commit()
        db.execute("PRAGMA journal_mode = WAL")
    return sorted(harmed)


def reserve_run_ids(ledger: Path, up_to: int) -> int:
    """So that no id is given twice. Returns the highest that the ledger knew of."""
    with closing(sqlite3.connect(ledger)) as db, db:
        return _reserve_run_ids(db, up_to)


def count_runs(db: Reader) -> int:
    return int(db.value("SELECT count(*) FROM runs WHERE status != 'unknown'"))


def _reserve_run_ids(db: sqlite3.Connection, up_to: int) -> int:
    query = "DELETE FROM sqlite_sequence WHERE name = 'runs' RETURNING seq"
    known = max((int(seq) for (seq,) in db.execute(query)), default=0)
    db.execute("INSERT INTO sqlite_sequence VALUES ('runs', ?)", (max(known, up_to),))
    return known


def _copy(old: sqlite3.Connection, db: sqlite3.Connection, table: str) -> bool:
    """Returns whether all of it could be read."""
    columns = len(db.execute(f"SELECT * FROM {table} LIMIT 0").description)
    insert = f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * columns)})"
    try:
        db.executemany(insert, old.execute(f"SELECT * FROM {table} NOT INDEXED"))
    except sqlite3.DatabaseError:
        if "WITHOUT ROWID" not in _definition(db, table):
            db.execute(f"DELETE FROM {table}")
            db.executemany(insert, (row[1:] for row in _around_damage(old, table)))
        return False
    return True


def _definition(db: sqlite3.Connection, table: str) -> str:
    return str(db.execute("SELECT sql FROM sqlite_schema WHERE name = ?", (table,)).fetchone()[0])


def _around_damage(old: sqlite3.Connection, table: str) -> Iterator[Row]:
    """Reads row by row. Past a bad page it takes ever longer steps, and then reads backwards."""

    def neighbour(condition: str, rowid: int) -> Row | None:
        query = f"SELECT rowid, * FROM {table} NOT INDEXED WHERE rowid {condition} LIMIT 1"
        row: Row | None = old.execute(query, (rowid,)).fetchone()
        return row

    last, step = 0, 0
    while last + step < _LAST_ROWID:
        try:
            row = neighbour("> ? ORDER BY rowid", last + step)
        except sqlite3.DatabaseError:
            step = step * 5 // 4 + 1
            continue
        passed: list[Row] = []
        with suppress(sqlite3.DatabaseError):
            end = last + step
            while end > last and (before := neighbour("<= ? ORDER BY rowid DESC", end)):
                passed += [before] * (last < before[0] <= end)
                end = min(before[0], end) - 1
        yield from reversed(passed)
        if not row or row[0] <= last:
            return
        yield row
        last, step = row[0], 0


def _copy_names_of_jobs(old: sqlite3.Connection, db: sqlite3.Connection) -> None:
    """The index of names keeps a job's history with it, even if its own row is lost."""
    insert = (
        "INSERT OR IGNORE INTO jobs (id, name, state, timezone) VALUES (?, ?, 'removed', 'UTC')"
    )
    with suppress(sqlite3.DatabaseError):
        query = "SELECT id, name FROM jobs INDEXED BY sqlite_autoindex_jobs_1 ORDER BY name"
        db.executemany(insert, old.execute(query))


def _delete_garbled(db: sqlite3.Connection, tables: list[str]) -> set[str]:
    """The end of a long value is read from a damaged page without any error."""
    harmed = set()
    for table in tables:
        columns = {name for name, *_ in db.execute(f"SELECT * FROM {table} LIMIT 0").description}
        conditions = [is_garbled(each) for each in JSON_COLUMNS.get(table, ()) if each in columns]
        if table == "meta":
            conditions = [f"(key = 'settings' OR key GLOB 'memory of *') AND {is_garbled('value')}"]
        for condition in conditions:
            if db.execute(f"DELETE FROM {table} WHERE {condition}").rowcount:
                harmed.add(table)
    return harmed


def _delete_orphans(db: sqlite3.Connection) -> set[str]:
    """A message is worth keeping without its run. Returns the tables that lose rows."""
    harmed = set()
    while orphans := db.execute("PRAGMA foreign_key_check").fetchall():
        for table, rowid, *_ in orphans:
            if table == "messages":
                db.execute("UPDATE messages SET run = NULL WHERE rowid = ?", (rowid,))
                continue
            harmed.add(table)
            # The one such table without a rowid refers to jobs.
            which = "job NOT IN (SELECT id FROM jobs)" if rowid is None else f"rowid = {rowid:d}"
            db.execute(f"DELETE FROM {table} WHERE {which}")
    return harmed


def withhold_pending_messages(tx: Writer, why: str) -> None:
    """They are sent only if a person retries them."""
    tx.execute("UPDATE messages SET status = 'dead', error = ? WHERE status = 'pending'", why)
