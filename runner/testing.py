"""For plugin authors: a throwaway home, driven through the real `runner` command.

pytest finds the `runner_home` fixture by itself wherever tickrunner is installed.
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import pytest

__all__ = ["ScratchHome", "runner_home"]


class ScratchHome:
    def __init__(self, path: Path) -> None:
        self.path = path
        # Not the caller's environment: a real token there must not reach a test.
        self.env = {"PATH": os.environ["PATH"], "HOME": str(path), "TZ": "UTC"}
        self.argv = [sys.executable, "-P", "-m", "runner", "--home", str(path)]
        self.write_registry([])

    def write(self, name: str, content: str | bytes) -> Path:
        """Writes a file in the home, such as `.env` or `scripts/x.sh`."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, name: str) -> str:
        return (self.path / name).read_text(encoding="utf-8")

    def write_registry(self, jobs: list[Any], **sections: Any) -> None:
        self.write("registry.json", json.dumps({**sections, "jobs": jobs}, indent=1))

    def add_job(self, name: str, **fields: Any) -> None:
        registry = json.loads(self.read("registry.json"))
        self.write_registry([*registry.pop("jobs"), {"name": name, **fields}], **registry)

    def add_plugin(self, file: str | Path) -> None:
        """Copies a plugin's file in, as a drop-in."""
        (self.path / "plugins").mkdir(exist_ok=True)
        shutil.copy(file, self.path / "plugins")

    def cli(
        self, *words: str, exits: int | None = 0, stdin: str = ""
    ) -> subprocess.CompletedProcess[str]:
        """Runs `runner WORDS`, and checks the exit code unless `exits` is None."""
        result = subprocess.run(
            [*self.argv, *words], input=stdin, env=self.env, capture_output=True, encoding="utf-8"
        )
        if exits not in (None, result.returncode):
            said = result.stdout + result.stderr
            raise AssertionError(f"runner {' '.join(words)} exited {result.returncode}:\n{said}")
        return result

    def json(self, *words: str, exits: int | None = 0) -> Any:
        result = self.cli(*words, "--json", exits=exits)
        if not result.stdout:
            raise AssertionError(result.stderr)
        return json.loads(result.stdout)

    def run(self, job: str, *flags: str) -> dict[str, Any]:
        """Runs a job by hand. Returns its history entry, with its message as `output`."""
        return dict(self.json("run", job, *flags, exits=None))

    def tick(self, now: str, *, wait: bool = True) -> list[dict[str, Any]]:
        """Ticks as if at the ISO time `now`. Returns the entries that the tick made."""
        return list(self.json("tick", "--now", now, *["--wait"] * wait)["runs"])

    def history(self, job: str | None = None) -> list[dict[str, Any]]:
        """Newest first."""
        return list(self.json("history", *filter(None, [job])))

    def close(self) -> None:
        """Cancels whatever still runs."""
        from runner.base.errors import RunnerError
        from runner.base.home import Home
        from runner.ledger.database import Ledger
        from runner.ledger.history import find_runs

        live = []
        with suppress(RunnerError), Ledger(Home(self.path), read_only=True) as ledger:
            live = find_runs(ledger, statuses=("running",))
        for entry in live:
            self.cli("cancel", entry["name"], exits=None)


@pytest.fixture
def runner_home(tmp_path: Path) -> Iterator[ScratchHome]:
    with closing(ScratchHome(tmp_path / "home")) as home:
        yield home
