import subprocess

import pytest

from runner.testing import ScratchHome
from support.helpers import at, lines, wait_until
from support.postgres import PG_CTL, Postgres


@pytest.fixture(scope="session")
def postgres():
    if not PG_CTL:
        pytest.skip("the cluster tests need PostgreSQL's pg_ctl")
    with Postgres() as server:
        yield server


class Worker(ScratchHome):
    def start(self):
        words = ["worker", "--queue", self.queue, "--name", self.path.name]
        with open(self.path / "log", "w") as log:
            self.process = subprocess.Popen([*self.argv, *words], env=self.env, stderr=log)
        wait_until(lambda: self.process.poll() is not None or "listens" in self.read("log"))
        assert self.process.poll() is None, self.read("log")

    def stop(self):
        self.process.terminate()
        return self.process.wait(30)


class Cluster:
    def __init__(self, home, url):
        self.home, self.url, self.workers = home, url, []
        self._connect(home)

    def _connect(self, home):
        home.write(".env", f"DATABASE_URL={self.url}\n").chmod(0o600)

    def jobs(self, *jobs, **settings):
        """For the queue gpu, at 08:00. They deliver to the file `out`, and alert to `alerts`."""
        self.home.write_registry(
            [{"name": "a"} | job for job in jobs],
            defaults={"schedule": "0 8 * * *", "queue": "gpu", "deliver": "file:out"},
            settings={"database_url": "${DATABASE_URL}", "alert": "file:alerts"} | settings,
        )

    def worker(self, name="one", queue="gpu", **settings):
        worker = Worker(self.home.path.parent / name)
        worker.queue = queue
        worker.write_registry([], settings={"database_url": "${DATABASE_URL}"} | settings)
        self._connect(worker)
        self.workers.append(worker)
        worker.start()
        return worker

    def tick_until(self, status, clock="08:01", job="a"):
        """Ticks until the job's first entry has that status or reason."""

        def has_come():
            self.home.tick(at(clock))
            entry = self.home.history(job)[-1]
            return status in (entry["status"], entry["reason_code"]) and entry

        return wait_until(has_come, 60)

    def delivered(self):
        return lines(self.home, "out")


@pytest.fixture
def cluster(home, postgres):
    cluster = Cluster(home, postgres.new_database())
    yield cluster
    for worker in cluster.workers:
        worker.stop()
    postgres.start()
