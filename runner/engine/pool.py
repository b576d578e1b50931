"""Starting detached workers, and waiting for them."""

import gc
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import msgspec

from runner.engine.runtime import Runtime

Work = Callable[[Runtime, "WorkerPool"], None]


class WorkerPool:
    """The workers that descend from one command.

    All hold the writing end of one pipe, so its end of file means that all have ended. They also
    report their own errors on it.
    """

    def __init__(self, runtime: Runtime, inherited_pipe: int | None = None) -> None:
        self._runtime = runtime
        self._reader, self._pipe = (-1, inherited_pipe) if inherited_pipe else os.pipe()

    def fork(self, count: int, work: Work) -> None:
        """Cheaper than `spawn`, but only for a process with no thread and no open ledger."""
        if sys.platform == "darwin":  # Its system libraries do not survive a fork.
            self.spawn(count)
            return
        sys.stdout.flush()
        sys.stderr.flush()
        gc.freeze()  # Otherwise each worker's first collection copies every page.
        for _ in range(count):
            if os.fork() == 0:
                self._become_worker(work)

    def spawn(self, count: int) -> None:
        home = self._runtime.home
        clock = msgspec.json.encode(self._runtime.clock)
        argv = [sys.executable, "-P", "-m", "runner.engine.worker"]
        for _ in range(count):
            with open(home.worker_log, "ab") as log:
                subprocess.Popen(
                    [*argv, home.root, clock, str(self._pipe)],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd=home.root,
                    pass_fds=[self._pipe],
                    start_new_session=True,
                )

    def report(self, error: str) -> None:
        with suppress(OSError):  # Only `tick --wait` is still listening.
            os.write(self._pipe, f"{error}\n".encode(errors="replace"))

    def close(self) -> None:
        os.close(self._pipe)
        os.close(self._reader)

    def wait(self) -> list[str]:
        """Returns, when every worker has ended, the errors that they reported."""
        os.close(self._pipe)
        with open(self._reader, errors="replace") as reports:
            return list(dict.fromkeys(reports.read().splitlines()))

    def _become_worker(self, work: Work) -> NoReturn:
        try:
            os.setsid()
            os.chdir(self._runtime.home.root)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            log = os.open(
                self._runtime.home.worker_log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600
            )
            os.dup2(log, 1)
            os.dup2(log, 2)
            self._close_inherited()
            work(self._runtime, self)
        finally:
            os._exit(0)

    def _close_inherited(self) -> None:
        """Cron waits for its pipes to close, and `flock ... runner tick` for its lock."""
        for descriptor in map(int, os.listdir("/dev/fd")):
            try:
                # Python's own are not inheritable. They may belong to a plugin, so they stay.
                foreign = descriptor > 2 and os.get_inheritable(descriptor)
            except OSError:
                continue
            if foreign or descriptor == self._reader:
                os.close(descriptor)


def start_workers(runtime: Runtime, count: int) -> None:
    """For a process that will not wait for them, and may live on."""
    pool = WorkerPool(runtime)
    try:
        pool.spawn(count)
    finally:
        pool.close()
