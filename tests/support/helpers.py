import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from support.warm.home import warmed

CHECKOUT = Path(__file__).parents[2]

# Runs until the test creates the file `go`, and notes its process id.
HOLD = "echo $$ >> pids; while [ ! -e go ]; do sleep 0.05; done"

WITH_A_FULL_DISK = """
import os, resource, signal, sys
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
os.execv(sys.executable, [sys.executable, "-P", "-m", "runner", "--home", *sys.argv[1:]])
"""


def at(clock, day="2030-01-07"):
    """A time on a Monday that is far from any real tick."""
    return f"{day}T{clock}{':00' * (clock.count(':') == 1)}+00:00"


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def lines(home, name):
    return home.read(name).splitlines() if (home.path / name).exists() else []


def held_pids(home, count=1):
    wait_until(lambda: len(lines(home, "pids")) >= count)
    return [int(line) for line in lines(home, "pids")]


def release(home):
    home.write("go", "")
    wait_until_settled(home)


def wait_until_settled(home):
    wait_until(lambda: not sql(home, "SELECT 1 FROM runs WHERE status IN ('queued', 'running')"))


def sql(home, query, *values):
    with closing(sqlite3.connect(home.path / "var/ledger.db", timeout=30)) as db, db:
        return db.execute(query, values).fetchall()


def outcomes(home, job=None):
    """(time of the slot, status), oldest slot first."""
    entries = sorted(home.history(job), key=lambda entry: entry["slot"])
    return [(entry["slot"][11:16], entry["status"]) for entry in entries]


def ps(pid, column):
    result = subprocess.run(["ps", "-o", f"{column}=", "-p", str(pid)], capture_output=True)
    return result.stdout.decode().strip()


def is_alive(pid):
    return ps(pid, "stat")[:1] not in ("", "Z")


def python(home, code, *args):
    """Runs code in a process of its own, where it may fork workers."""
    argv = [sys.executable, "-P", "-c", code, str(home.path), *args]
    return subprocess.run(warmed(home, argv), env=home.env, capture_output=True, text=True)


def start(home, *words):
    argv, pipe = warmed(home, [*home.argv, *words]), subprocess.PIPE
    return subprocess.Popen(argv, env=home.env, stdout=pipe, stderr=pipe, text=True)


IS_ROOT = os.geteuid() == 0


def slow(*values):
    """Cases for `parametrize` that `make test` leaves to `make test-all`."""
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


def workers(home):
    """Only those that this home's own files name."""
    for file in (home.path / "var/workers").glob("*"):
        with suppress(psutil.Error):
            if (process := psutil.Process(int(file.name))).cwd() == str(home.path):
                yield process
