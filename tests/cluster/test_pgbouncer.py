"""A ticking host and a worker that reach their database through the real PgBouncer."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from support.helpers import at, wait_until
from support.postgres import PASSWORD

PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
CONFIG = """
[databases]
* = host=127.0.0.1 port={server}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = {mode}
; No transaction may count on what the one before it left in the session.
server_reset_query_always = 1
"""


@contextmanager
def pgbouncer(server, mode):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def is_up():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=5):
            return True

    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "users").write_text(f'"runner" "{PASSWORD}"\n')
        Path(folder, "ini").write_text(CONFIG.format(server=server, port=port, mode=mode))
        with subprocess.Popen([PGBOUNCER, "--quiet", "ini"], cwd=folder, user=user) as process:
            try:
                wait_until(is_up)
                yield port
            finally:
                process.kill()


@pytest.mark.slow
@pytest.mark.skipif(not PGBOUNCER, reason="needs pgbouncer")
@pytest.mark.parametrize("mode", ["session", "transaction"])
def test_runs_go_through_pgbouncer(home, cluster, postgres, mode):
    import psycopg

    with pgbouncer(postgres.port, mode) as port:
        cluster.url = cluster.url.replace(f":{postgres.port}/", f":{port}/")
        home.write(".env", f"DATABASE_URL={cluster.url}\n")
        names = list("abcdefg")  # psycopg would prepare a statement at its sixth use.
        cluster.jobs(*({"name": name, "command": f"echo {name}"} for name in names))
        assert "it answers" in home.cli("doctor", exits=None).stdout
        worker = cluster.worker()
        home.tick(at("08:00"))
        for name in names:
            cluster.tick_until("ok", job=name)
        assert sorted(cluster.delivered()) == names
        assert worker.stop() == 0 and "trying again" not in worker.read("log")
        with psycopg.connect(cluster.url) as db:
            assert db.execute("SHOW search_path").fetchall() == [('"$user", public',)]
