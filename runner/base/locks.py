"""File locks, which the operating system frees when their holder dies. The files always stay."""

import fcntl
import os
from typing import TYPE_CHECKING

from runner.base.home import Home

if TYPE_CHECKING:
    from filelock import BaseFileLock


def try_lock(home: Home, name: str, wait: float) -> "BaseFileLock | None":
    """The lock, held, or None if another holder kept it for `wait` seconds."""
    from filelock import FileLock, Timeout

    lock = FileLock(
        home.locks / f"{name}.lock",
        fallback_to_soft=False,
        preserve_lock_file=True,
        thread_local=False,
    )
    try:
        lock.acquire(timeout=wait, poll_interval=0.02)
    except Timeout:
        return None
    return lock


class QuickLock:
    """The same kind of lock, without waiting. With filelock it cost a fifth of a short run."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def release(self) -> None:
        fcntl.flock(self._descriptor, fcntl.LOCK_UN)
        os.close(self._descriptor)


def try_job_lock(home: Home, job_id: int) -> QuickLock | None:
    return try_named_lock(home, job_lock_name(job_id))


def try_named_lock(home: Home, name: str) -> QuickLock | None:
    descriptor = os.open(f"{home.locks}/{name}.lock", os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return QuickLock(descriptor)


def job_lock_name(job_id: int) -> str:
    return f"job-{job_id}"  # By number, so that a job keeps its lock when it is renamed.
