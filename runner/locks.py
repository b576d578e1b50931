"""Kernel file locks, which a dead holder gives up by itself. Lock files are never deleted."""

from filelock import BaseFileLock, FileLock, Timeout

from runner.home import Home


def try_lock(home: Home, name: str, wait: float = 0) -> BaseFileLock | None:
    """The lock, held, or None if another holder kept it for `wait` seconds."""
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


def try_job_lock(home: Home, job_id: int, wait: float = 0) -> BaseFileLock | None:
    # By number, so that a job keeps its lock when it is renamed.
    return try_lock(home, f"job-{job_id}", wait)
