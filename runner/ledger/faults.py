"""The ways in which a ledger cannot be used, each in words that say what to do."""

import sqlite3

from runner.base.disk import full_disk
from runner.base.errors import HomeFault, is_from_the_ledger
from runner.base.home import Home
from runner.ledger.anchor import Anchor

BUSY_SECONDS = 60
_NAME = "the ledger (var/ledger.db)"
_ADVICE = "no job starts until you run `runner repair`"


def lost() -> HomeFault:
    return HomeFault("ledger", f"{_NAME} has been deleted, emptied or replaced; {_ADVICE}")


def outdated() -> HomeFault:
    return HomeFault("ledger", f"{_NAME} is an old copy, which lacks the latest runs; {_ADVICE}")


def damaged(home: Home, cause: str) -> HomeFault:
    """Damage may show in one query of a thousand, so it is noted for all other processes."""
    Anchor(home).note_damage(cause)
    return HomeFault("ledger", f"{_NAME} is damaged ({cause}); {_ADVICE}")


def fault_behind(home: Home, error: BaseException | None) -> HomeFault | None:
    if not is_from_the_ledger(error):
        return None
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    is_garbled = str(error).startswith("Could not decode")  # That one comes from Python itself.
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or is_garbled:
        return damaged(home, str(error)[:80])
    if code == sqlite3.SQLITE_BUSY:
        return HomeFault("lock", f"another program has locked {_NAME} for over {BUSY_SECONDS}s")
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
        return full_disk(home) or HomeFault("disk", f"{_NAME} cannot be used: {error}")
    return None
