"""A PostgreSQL server of our own, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from glob import glob
from itertools import count
from pathlib import Path

PASSWORD = "correct-horse-battery"
_FOLDERS = os.pathsep.join([os.environ["PATH"], *sorted(glob("/usr/lib/postgresql/*/bin"))[::-1]])
PG_CTL = shutil.which("pg_ctl", path=_FOLDERS)


class Postgres:
    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp())
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        self._numbers = count()
        if self._user:
            shutil.chown(self._folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        (self._folder / "password").write_text(PASSWORD)
        self._control("init", "-o", "-U runner -A scram-sha-256 --pwfile password -E UTF8 -N")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k ''"
        if not self._is_running():
            self._control("start", "--log", "log", "-o", options)

    def stop(self):
        """As in a crash."""
        if self._is_running():
            self._control("stop", "--mode", "immediate")

    def new_database(self):
        name = f"test{next(self._numbers)}"
        query(self._url("postgres"), f"CREATE DATABASE {name}")
        return self._url(name)

    def _is_running(self):
        return (self._folder / "data/postmaster.pid").exists()

    def _url(self, name):
        return f"postgresql://runner:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def _control(self, *words):
        argv = [PG_CTL, "--silent", "--pgdata", "data", *words]
        subprocess.run(argv, user=self._user, cwd=self._folder, env={"LC_ALL": "C"}, check=True)


def query(url, statement):
    import psycopg

    with psycopg.connect(url, autocommit=True, options="-c search_path=tickrunner") as db:
        cursor = db.execute(statement)
        return cursor.fetchall() if cursor.description else []
