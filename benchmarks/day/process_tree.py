"""The CPU and memory of every other process in this PID namespace, as seen by its first."""

import os
import resource
import time
from contextlib import suppress

import psutil


def _others():
    return [process for process in psutil.process_iter() if process.pid != os.getpid()]


def _reap():
    """Detached workers become our children, and their CPU is ours to count once we reap them."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def cpu():
    """Seconds so far, of the living and the dead."""
    _reap()
    reaped = resource.getrusage(resource.RUSAGE_CHILDREN)
    total = reaped.ru_utime + reaped.ru_stime
    for process in _others():
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])  # Its own, and that of the children it reaped.
    return total


def mib():
    """PSS, which counts a page that forked workers share only once."""
    total = 0
    for process in _others():
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 2**20


def samples(until):
    """Memory, up to 50 times a second, on at most a tenth of a core."""
    while time.time() < until:
        _reap()
        before = time.thread_time()
        yield mib()
        pause = max(0.02, 9 * (time.thread_time() - before))
        time.sleep(max(0, min(pause, until - time.time())))


def wait_for(what, condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.2)
