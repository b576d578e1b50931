"""The CPU of a tick with a graduated run, against one with a plain script job of the same rule.

Usage: graduation.py VENV  It has the extra `agent`. docs/graduating.md describes the method.
"""

import json
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

from fakes.models import Models
from runner.features.graduation.candidate import UNTRUSTED
from runner.features.graduation.state import SHADOW_RUNS
from runner.testing import ScratchHome
from support.agents import agent_jobs
from support.graduating import PERCENTS, RIGHT, data_in, judge

ROUNDS = 15  # Fewer than lie between two spot checks.
MODEL_CODE = {"pydantic", "pydantic_ai", "openai", "anthropic", "genai_prices"}
SPY = """import sys
from runner.api import hookimpl
@hookimpl
def runner_verify(ctx):
    (ctx.home / "loaded").write_text(" ".join(sys.modules))
"""


class Contender:
    """A home with one job, which is due at each `tick`."""

    def __init__(self, venv, folder, models, **job):
        self.home = ScratchHome(folder)
        self.home.argv = [f"{venv}/bin/runner", "--home", str(folder)]
        self.home.write(".env", "".join(f"{name}={it}\n" for name, it in models.env.items()))
        self.home.write("state/fed", "/srv 99%\n")
        agent_jobs(self.home, {"schedule": "* * * * *"} | job)
        time.sleep(0.05)  # A registry that was saved this instant is read again by the next tick.
        self.home.cli("tick", "--wait")

    def graduate(self, program):
        self.home.write("scripts/disk.py", program)
        self._run(PERCENTS[:5])
        self.home.cli("graduate", "a", "--script", "disk.py")
        self._run([99] * SHADOW_RUNS)
        self.home.cli("graduate", "a", "--promote", "--yes")

    def _run(self, percents):
        for percent in percents:
            self.home.write("state/fed", f"/srv {percent}%\n")
            self.home.cli("run", "a")

    def tick(self):
        """Counts only if it has sent the right message."""
        slot = int(datetime.now(UTC).replace(second=0).timestamp())
        with closing(sqlite3.connect(self.home.path / "var/ledger.db")) as db, db:
            db.execute("PRAGMA foreign_keys = ON")
            db.execute("DELETE FROM runs")
            db.execute("UPDATE jobs SET next_slot = ?1, due_at = ?1", [slot])
        (self.home.path / "var/idle").unlink(missing_ok=True)
        self.home.write("out", "")
        stopwatch = [sys.executable, "-IS", Path(__file__).with_name("stopwatch.py")]
        # Its exit code says nothing: bubblewrap leaves a process behind, which may be killed.
        argv = [*stopwatch, *self.home.argv, "tick"]
        printed = subprocess.run(argv, env=self.home.env, stdout=subprocess.PIPE).stdout
        assert self.home.read("out").count("/srv is 99% full.") == 1
        return json.loads(printed)["cpu"]

    def loaded_model_code(self):
        self.home.write("plugins/spy.py", SPY)
        self.tick()
        return MODEL_CODE & set(self.home.read("loaded").split())


def main(venv, scratch, models):
    models.reply = lambda _: judge(data_in(models.prompt())[0])
    plain = RIGHT.replace("sys.stdin", "open('state/fed')")
    (script := scratch / "plain.py").write_text(plain)
    base = Contender(venv, scratch / "plain", models, script=str(script), no_agent=True)
    own, written, agent = (
        Contender(venv, scratch / name, models, command="cat state/fed")
        for name in ("own", "written", "agent")
    )
    own.graduate(RIGHT)
    written.graduate(f"{UNTRUSTED}\n{RIGHT}")

    asked = len(models.bodies)
    costs = [[each.tick() for each in (base, own, written, agent)] for _ in range(ROUNDS + 1)]
    floor, *others = (median(column) for column in zip(*costs[1:], strict=True))
    print(f"| A plain script job | 1× ({floor * 1000:.0f} ms) |")
    names = ("Graduated, your own script", "Graduated, in the sandbox", "The same job by its model")
    for name, cost in zip(names, others, strict=True):
        print(f"| {name} | {cost / floor:.2f}× |")
    assert not own.loaded_model_code() and not written.loaded_model_code()
    assert len(models.bodies) == asked + ROUNDS + 1  # Those of `agent` alone.
    print("A graduated run has loaded no model code, and asked no model.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Models() as fake:
        main(Path(sys.argv[1]).absolute(), Path(folder), fake)
