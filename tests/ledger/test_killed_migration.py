import shutil
import signal
import sqlite3
from contextlib import closing
from itertools import count

import pytest

from compatibility.stored_homes import VERSIONS, restore
from runner.ledger.schema import MIGRATIONS
from support.helpers import python, sql

# A step is a statement, or a page of the copy that is kept of the old ledger.
KILLED_AT_A_STEP = """
import functools, itertools, os, signal, sqlite3, sys
from runner.base.home import Home
from runner.ledger.database import Ledger

steps = itertools.count()

def step(*_):
    if next(steps) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)

class Connection(sqlite3.Connection):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.execute("PRAGMA cache_size = 1")  # So that uncommitted pages reach the disk.
        self.set_trace_callback(step)

    def backup(self, target):
        super().backup(target, pages=4, progress=step)

sqlite3.connect = functools.partial(sqlite3.connect, factory=Connection)
Ledger(Home(sys.argv[1])).close()
"""


def content(file):
    with closing(sqlite3.connect(file)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0], list(db.iterdump())


@pytest.mark.slow
@pytest.mark.parametrize("version", VERSIONS[:-1])
def test_a_kill_at_any_step_leaves_the_old_ledger_or_the_new(home, tmp_path, version):
    restore(home, version)
    ledger, seen = home.path / "var/ledger.db", []
    old = content(ledger)
    home.history()
    new = content(ledger)
    assert (old[0], new[0]) == (version, len(MIGRATIONS))

    for step in count():
        shutil.rmtree(ledger.parent)
        restore(home, version)
        done = python(home, KILLED_AT_A_STEP, str(step))
        if not done.returncode:
            break
        assert done.returncode == -signal.SIGKILL, done.stderr
        # A copy is read, since reading would tidy up what the next command is to find.
        left = shutil.copytree(ledger.parent, tmp_path / f"left-{step}")
        seen.append(content(left / ledger.name))
        assert seen[-1] in (old, new), step

        home.history()
        assert content(ledger) == new and sql(home, "PRAGMA integrity_check") == [("ok",)], step
        [kept] = home.path.rglob(f"ledger-version-{version}.db")
        assert content(kept) == old, step
    assert seen.count(old) > "".join(MIGRATIONS[version:]).count(";") and new in seen
