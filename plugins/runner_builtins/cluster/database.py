"""Connecting, and the tables. All of them, procrastinate's too, are in the schema `tickrunner`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from procrastinate.schema import SchemaManager
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from runner.api import RunnerError, Target

Connection = psycopg.Connection[tuple[Any, ...]]

TASK = "attempt"
SILENCE = "interval '30 seconds'"  # After this a worker no longer counts as listening.

# Each transaction starts with this. PgBouncer refuses settings in `options`, and may give each
# transaction another session, which also rules out prepared statements.
SETTINGS = """SELECT set_config('search_path', 'tickrunner', true),
    set_config('statement_timeout', '120s', true)"""
UNPREPARED: dict[str, Any] = {"prepare_threshold": None}

_VERSION = 1
_TABLES = f"""
    CREATE TABLE version AS SELECT {_VERSION} AS number;

    -- Its key is what makes an attempt start once: procrastinate's jobs only wake a worker, and
    -- its queueing lock accepts a duplicate as soon as the first has started.
    CREATE TABLE attempts (
        key text PRIMARY KEY,
        queue text NOT NULL,
        state text NOT NULL,            -- waiting, running, done or withdrawn
        errand bytea,
        job bigint,                     -- in procrastinate_jobs
        deferred_at timestamptz,
        worker text,
        ticket text,                    -- lets a claim be repeated if its answer was lost
        host text,
        started_at timestamptz,
        must_stop boolean NOT NULL DEFAULT false,
        report bytea,
        read_at timestamptz,            -- when its home last saw the report
        asked_at timestamptz NOT NULL DEFAULT now()
    );
    CREATE INDEX ON attempts (worker) WHERE state = 'running';
    CREATE INDEX ON attempts (read_at) WHERE report IS NOT NULL;
    CREATE INDEX ON attempts (asked_at);

    CREATE TABLE workers (
        identity text PRIMARY KEY,
        host text NOT NULL,
        queues text[] NOT NULL,
        heard_at timestamptz NOT NULL
    );
"""

_HAS_TABLES = "SELECT 1 FROM pg_tables WHERE schemaname = 'tickrunner' AND tablename = 'version'"

# So that a network that has gone quiet ends in an error.
_PATIENCE: dict[str, Any] = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 4,
    "tcp_user_timeout": 30_000,
}


def address_of(target: Target) -> str:
    if not (url := target.settings.fields.get("database_url")):
        raise RunnerError('settings has no "database_url"')
    with suppress(psycopg.Error):  # Its message may quote the password.
        address = make_conninfo(target.fill(url), **_PATIENCE)
        # After a bare @ or /, the rest of a password is taken for one of these, and so quoted.
        part = conninfo_to_dict(address).get
        if "@" not in f"{part('host')}{part('dbname')}" and re.fullmatch(
            r"[\d,]*", str(part("port", ""))
        ):
            return address
    raise RunnerError("database_url is not a PostgreSQL URL; in a password, percent-encode symbols")


@contextmanager
def connect(address: str) -> Iterator[Connection]:
    """Use it through `transaction` or `fetch_all`. The first to come makes the tables."""
    with failures_named(), psycopg.connect(address, autocommit=True, **UNPREPARED) as db:
        _require_tables(db)
        yield db


@contextmanager
def transaction(db: Connection) -> Iterator[None]:
    with db.transaction():
        db.execute(SETTINGS)
        yield


def fetch_all(db: Connection, query: str, values: Any = None) -> list[tuple[Any, ...]]:
    """A transaction that is sent whole, so a host that is cut off leaves no row locked."""
    with db.pipeline():
        db.execute(SETTINGS)
        cursor = db.execute(query, values)
    return cursor.fetchall() if cursor.description else []


@contextmanager
def failures_named() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        raise RunnerError(f"PostgreSQL: {str(error).strip().splitlines()[0]}") from None


def _require_tables(db: Connection) -> None:
    if not fetch_all(db, _HAS_TABLES):
        with transaction(db):
            db.execute("SELECT pg_advisory_xact_lock(hashtext('tickrunner'))")
            if not db.execute(_HAS_TABLES).rowcount:
                db.execute("CREATE SCHEMA IF NOT EXISTS tickrunner")
                db.execute(SchemaManager.get_schema())
                db.execute(_TABLES)
    [(number,)] = fetch_all(db, "SELECT number FROM version")
    if number != _VERSION:
        raise RunnerError(f"the database is laid out for another tickrunner (version {number})")
