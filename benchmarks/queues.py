"""Runs per second through PostgreSQL, with one worker and with two.

Usage: queues.py VENVS
"""

import json
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from contenders import SCRIPT, Ours
from ticks import race

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.helpers import wait_until
from support.postgres import PG_CTL, Postgres

LOADS = {"An instant script": (500, SCRIPT), "One that waits 0.5 s": (100, f"{SCRIPT}sleep 0.5\n")}


class Queued(Ours):
    def __init__(self, url, *arguments):
        self.url = url
        super().__init__(*arguments)

    def write_registry(self):
        jobs = [
            {
                "name": f"job-{number}",
                "schedule": line,
                "script": str(self.folder / "scripts/job.sh"),
            }
            for number, (line, _) in enumerate(self.schedules)
        ]
        write_home(self.folder, self.url, defaults={"queue": "bench"}, jobs=jobs)

    def make_due(self):
        super().make_due()
        self.sql("DELETE FROM meta WHERE key = 'identity'")  # Else the slots are known to have run.


def write_home(folder, url, **registry):
    folder.mkdir(exist_ok=True)
    settings = {"database_url": url}
    (folder / "registry.json").write_text(json.dumps({"settings": settings, **registry}))


@contextmanager
def worker(venv, folder, url):
    write_home(folder, url, jobs=[])
    argv = [venv / "bin/runner", "--home", folder, "worker", "--queue", "bench"]
    log = folder / "log"  # Not a pipe, which its line for each run would fill.
    with log.open("w") as stderr, subprocess.Popen(argv, stderr=stderr) as process:
        try:
            assert "listens" in wait_until(log.read_text)
            yield
        finally:
            process.terminate()


def runs_per_second(venv, postgres, workers, runs, script):
    with tempfile.TemporaryDirectory(dir=venv.parent) as scratch, ExitStack() as running:
        url = postgres.new_database()
        for number in range(workers):
            running.enter_context(worker(venv, Path(scratch, f"worker-{number}"), url))
        [seconds] = race("wall", 3, Queued(url, venv, Path(scratch, "home"), runs, runs, script))
    return runs / seconds


if __name__ == "__main__":
    if not PG_CTL:
        print("The queues are not measured: that needs PostgreSQL's pg_ctl.")
        sys.exit()
    venv = Path(sys.argv[1], "cluster").absolute()
    print("| Runs per second | One worker | Two workers |\n|---|---|---|")
    with Postgres() as postgres:
        for load, (runs, script) in LOADS.items():
            one, two = (runs_per_second(venv, postgres, n, runs, script) for n in (1, 2))
            print(f"| {load}, {runs} due at once | {one:.0f} | {two:.0f} |", flush=True)
