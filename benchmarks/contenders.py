"""The same jobs in a home of ours and in a home of Hermes's, and one measured tick of each."""

import json
import os
import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

SCRIPT = '#!/bin/bash\necho >> "{witness}"\necho "all is well"\n'


def measure(argv, env):
    stopwatch = [sys.executable, "-IS", Path(__file__).with_name("stopwatch.py")]
    done = subprocess.run([*stopwatch, *argv], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def schedules(total, due):
    """A cron line and its next time for each job. Those not due wait three hours or more."""
    rng, now = random.Random(total), datetime.now(UTC).replace(second=0, microsecond=0)
    for number in range(total):
        at = now + timedelta(minutes=0 if number < due else rng.randrange(3 * 60, 21 * 60))
        yield f"{at.minute} {at.hour} * * *", at


class Contender:
    def __init__(self, venv, folder, total, due=0, script=SCRIPT):
        self.venv, self.folder, self.total, self.due = venv, folder, total, due
        self.env = {"PATH": os.defpath, "HOME": str(folder), "TZ": "UTC"}
        self.witness = folder / "witness"
        (folder / "scripts").mkdir(parents=True)
        (folder / "scripts/job.sh").write_text(script.format(witness=self.witness))
        self.schedules = list(schedules(total, due))
        self.set_up()

    def tick(self):
        """Counts only if exactly the due scripts ran, by their own account."""
        if self.due:
            self.make_due()
        self.witness.write_text("")
        cost = measure(self.argv, self.env)
        assert (ran := self.witness.stat().st_size) == self.due, f"{ran} ran, not {self.due}"
        return cost


class Bare:
    def __init__(self, venv):
        self.tick = lambda: measure([venv / "bin/python", "-c", "pass"], {})


class Imports:
    """The floor of a case: a start that imports the libraries that it needs, and does nothing."""

    def __init__(self, venv, libraries):
        program = f"import gc, os; gc.disable(); import {libraries}; os._exit(0)"
        self.tick = lambda: measure([venv / "bin/python", "-c", program], {})


class Xargs(Contender):
    """The floor for many scripts: eight at once, with no record."""

    def set_up(self):
        (jobs := self.folder / "jobs").write_text(f"{self.folder}/scripts/job.sh\n" * self.due)
        self.argv = ["/usr/bin/xargs", "-P8", "-n1", "-a", jobs, "/bin/bash"]

    def make_due(self):
        pass


class Ours(Contender):
    past_runs, settings = 0, {}

    def __init__(self, *args, fields=(), variables=(), **options):
        self.fields, self.variables = dict(fields), dict(variables)
        super().__init__(*args, **options)

    def set_up(self):
        if self.variables:
            lines = (f"{name}={value}\n" for name, value in self.variables.items())
            (self.folder / ".env").write_text("".join(lines))
        self.argv = [self.venv / "bin/runner", "--home", self.folder, "tick"]
        self.write_registry()
        measure(self.argv, self.env)

    def jobs(self):
        return [
            {"name": f"job-{number}", "schedule": line, "script": "job.sh", "no_agent": True}
            | self.fields
            for number, (line, _) in enumerate(self.schedules)
        ]

    def write_registry(self, **first_job):
        jobs = self.jobs()
        jobs[0] |= first_job
        registry = {"settings": self.settings, "jobs": jobs}
        (self.folder / "registry.json").write_text(json.dumps(registry, indent=2))
        time.sleep(0.05)  # A registry that was saved this instant is read again by the next tick.

    def make_due(self):
        slot = int(self.schedules[0][1].timestamp())
        self.sql("DELETE FROM runs WHERE id > ?", self.past_runs)
        self.sql("UPDATE jobs SET next_slot = ?1, due_at = ?1 WHERE id <= ?2", slot, self.due)
        (self.folder / "var/idle").unlink(missing_ok=True)

    def tick(self):
        cost = super().tick()
        if self.due:
            recorded = "SELECT count(*) FROM runs WHERE id > ? AND status = 'ok'"
            assert self.sql(recorded, self.past_runs) == [(self.due,)]
        return cost

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.folder / "var/ledger.db")) as db, db:
            db.execute("PRAGMA foreign_keys = ON")
            return db.execute(statement, values).fetchall()

    def with_history(self, runs):
        self.sql("DELETE FROM runs")
        self.sql(
            """WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT ?1)
               INSERT INTO runs (job, trigger, slot, last_slot, claimed_at, started_at, finished_at,
                   status, attempt)
               SELECT n % ?2 + 1, 'schedule', ?3 - n, ?3 - n, ?3 - n, ?3 - n, ?3 - n, 'ok', 1
               FROM numbers""",
            *(runs, self.total, int(time.time()) - 3600),
        )
        [(self.past_runs,)] = self.sql("SELECT max(id) FROM runs")
        return self


class Viewing:
    """A command that only reads a home of ours."""

    def __init__(self, ours, command):
        argv = ["/bin/sh", "-c", 'exec "$@" >/dev/null', "sh", *ours.argv[:-1], command]
        self._ours, self._argv = ours, argv

    def tick(self):
        measure(self._ours.argv, self._ours.env)  # Or `status` would miss the ticks, and fail.
        return measure(self._argv, self._ours.env)


class OursWatching(Ours):
    """Ten of its jobs watch a hundred files each, all of which have had their runs."""

    def set_up(self):
        for number in range(1000):
            (folder := self.folder / f"inbox-{number % 10}").mkdir(exist_ok=True)
            (folder / f"{number}.csv").write_text("a,b\n")
        super().set_up()
        for _ in range(3):
            measure(self.argv, self.env)
        assert self.sql("SELECT count(*) FROM runs WHERE status = 'ok'") == [(1000,)]

    def jobs(self):
        triggers = ([{"file": f"inbox-{number}/*.csv"}] for number in range(10))
        watchers = [{"name": str(each), "triggers": each, "command": "true"} for each in triggers]
        return super().jobs() + watchers


class OursListening(Ours):
    """Chat control is on, and nobody says anything."""

    def __init__(self, *args, telegram):
        self.telegram = telegram
        super().__init__(*args, variables=telegram.env)

    def set_up(self):
        self.settings = {"chat_control": {"telegram": [self.telegram.user]}}
        super().set_up()

    def tick(self):
        before, cost = len(self.telegram.reads), super().tick()
        assert len(self.telegram.reads) == before + 1
        return cost


class OursEdited(Ours):
    def tick(self):
        self.write_registry(description=f"edited at {time.time()}")
        return super().tick()


class Hermes(Contender):
    def set_up(self):
        hermes = self.venv / "bin/hermes"
        self.env["HERMES_HOME"] = str(self.folder)
        self.argv = [hermes, "cron", "tick"]
        # Hermes writes the first job, so that the others have its own form.
        create = ["cron", "create", "0 0 * * *", "--script", "job.sh", "--no-agent"]
        subprocess.run([hermes, *create], env=self.env, check=True, capture_output=True)
        self.file = self.folder / "cron/jobs.json"
        [self.first] = json.loads(self.file.read_text())["jobs"]
        self.make_due()

    def make_due(self):
        jobs = [
            self.first
            | {
                "id": f"{number:012x}",
                "name": f"job-{number}",
                "schedule": {"kind": "cron", "expr": line, "display": line},
                "schedule_display": line,
                "next_run_at": at.isoformat(),
            }
            for number, (line, at) in enumerate(self.schedules)
        ]
        self.file.write_text(json.dumps({"jobs": jobs}, indent=2))
