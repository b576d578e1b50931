"""Running `runner` itself with `--json`, for the surfaces that change a home."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from runner.base.errors import RunnerError

T = TypeVar("T")
_SECONDS_TO_START = 30


class Commands:
    def __init__(self, home: Path) -> None:
        self._home = home

    def run(self, words: Sequence[str]) -> Any:
        done = subprocess.run(self._argv(words), capture_output=True, stdin=subprocess.DEVNULL)
        if not done.stdout:
            raise _refusal(done.stderr)
        return json.loads(done.stdout)

    def start(self, words: Sequence[str], begun: Callable[[], T | None]) -> T:
        """Waits only until `begun` has an answer. The command outlives this process."""
        from tempfile import TemporaryFile

        quiet, deadline = subprocess.DEVNULL, time.monotonic() + _SECONDS_TO_START
        with TemporaryFile() as errors:  # A pipe would break when we leave.
            process = subprocess.Popen(
                self._argv(words), stdin=quiet, stdout=quiet, stderr=errors, start_new_session=True
            )
            while time.monotonic() < deadline:
                has_ended = process.poll() is not None
                if (answer := begun()) is not None:
                    return answer
                if has_ended:
                    errors.seek(0)
                    raise _refusal(errors.read())
                time.sleep(0.03)
        raise RunnerError(f"it has not started within {_SECONDS_TO_START} s, but may yet")

    def _argv(self, words: Sequence[str]) -> list[str]:
        split = words.index("--") if "--" in words else len(words)
        runner = [sys.executable, "-P", "-m", "runner", "--home", str(self._home)]
        return [*runner, *words[:split], "--json", *words[split:]]


def _refusal(stderr: bytes) -> RunnerError:
    return RunnerError(stderr.decode(errors="replace").strip().removeprefix("runner: "))
