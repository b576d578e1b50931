"""Workers that are alive and do nothing: stopped by a signal, or hung in a system call."""

import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress

from runner.base.home import Home
from runner.base.times import MINUTE
from runner.engine.runtime import Runtime
from runner.model.lifecycle import Status
from runner.model.run import Run
from runner.process.groups import GRACE_SECONDS, Group
from runner.process.scratch import Scratch

# A healthy worker needs less than this to end a job at its timeout and to record that.
MARGIN = 2 * MINUTE


@contextmanager
def watched(home: Home) -> Iterator[None]:
    """Makes this worker known to `resume_stopped_workers`."""
    file = home.workers / str(os.getpid())
    with suppress(OSError):  # A full disk must not keep it from sending what is waiting.
        Group.led_by(os.getpid()).save(file)
    try:
        yield
    finally:
        file.unlink(missing_ok=True)


def resume_stopped_workers(home: Home) -> set[int]:
    """Returns their ids. It needs no ledger, because one of them may hold the ledger's lock."""
    resumed = set()
    for file in home.workers.glob("*"):
        worker = Group.load(file)
        if process := worker and worker.leader_if_alive():
            with _unless_gone():
                if process.status() == "stopped":
                    process.resume()
                    resumed.add(process.pid)
            continue
        with suppress(FileNotFoundError):
            is_being_written = not worker and abs(time.time() - file.stat().st_mtime) < MINUTE
            if not is_being_written:
                file.unlink()
    return resumed


def is_overdue(home: Home, run: Run, resumed: Collection[int] = ()) -> bool:
    """By the monotonic clock, so that a machine's sleep or a jump of the date does not count."""
    worker = Group.load(Scratch(home, run.id).worker)
    if not (worker and worker.deadline):
        return False
    return time.monotonic() > worker.deadline + (0 if worker.leader in resumed else MARGIN)


def end_stuck_workers(runtime: Runtime, runs: list[Run]) -> None:
    """Each gets a last chance to record its run, and is then killed. Recovery does the rest."""
    processes = {}
    for run in runs:
        scratch = Scratch(runtime.home, run.id)
        worker = None if scratch.stuck.exists() else Group.load(scratch.worker)
        if process := worker and worker.leader_if_alive():
            processes[run] = process
            with _unless_gone():
                process.resume()

    def still_running() -> list[Run]:
        return [run for run in processes if _is_at(runtime, run)]

    _wait_until(lambda: not still_running(), GRACE_SECONDS + 3)
    killed = []
    for run in still_running():
        with suppress(OSError):
            Scratch(runtime.home, run.id).stuck.touch()
        with _unless_gone():
            processes[run].kill()
            killed.append(Scratch(runtime.home, run.id).worker)
    workers = list(filter(None, map(Group.load, killed)))
    _wait_until(lambda: not any(worker.leader_if_alive() for worker in workers), 2)


def _is_at(runtime: Runtime, run: Run) -> bool:
    now = runtime.ledger.runs.get(run.id)
    return now.status is Status.RUNNING and now.attempt == run.attempt


def _wait_until(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)


def _unless_gone() -> suppress:
    import psutil

    return suppress(psutil.Error)
