"""The processes that descend from this one, which are the only ones that it kills. Linux only."""

import ctypes
import os
import signal
from contextlib import suppress
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36  # Detached workers and orphaned scripts become our children.


class Processes:
    def __init__(self, world):
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
        self._world = world
        self._started = {}
        self.killed = set()

    def start(self, *words):
        argv, flags = self._world.argv(*words), os.O_WRONLY | os.O_APPEND | os.O_CREAT
        to_log = [(os.POSIX_SPAWN_OPEN, out, self._world.log, flags, 0o600) for out in (1, 2)]
        pid = os.posix_spawn(argv[0], argv, self._world.env, file_actions=to_log)
        self._started[pid] = "tick" if words[0] == "tick" else "edit"

    def reap(self):
        """Returns whether any are left."""
        with suppress(ChildProcessError):
            while pid := os.waitpid(-1, os.WNOHANG)[0]:
                self._started.pop(pid, None)
            return True
        return False

    def commands_running(self):
        return len(self._started)

    def kill_one(self, kind, rng):
        """Returns whether there was a live process of that kind."""
        pids = sorted(pid for pid in _descendants(os.getpid()) if self._kind(pid) == kind)
        with suppress(IndexError, ProcessLookupError):
            os.kill(pid := rng.choice(pids), signal.SIGKILL)
            self.killed.add(str(pid))
            return True
        return False

    def stop_a_worker(self, rng):
        """Only one that has made itself known. Before that it holds nothing that others need."""
        known = {file.name for file in self._world.home.glob("var/workers/*") if _size(file)}
        pids = sorted(pid for pid in _descendants(os.getpid()) if str(pid) in known)
        with suppress(IndexError, ProcessLookupError):
            os.kill(rng.choice(pids), signal.SIGSTOP)
            return True
        return False

    def _kind(self, pid):
        with suppress(OSError):
            if command := Path(f"/proc/{pid}/cmdline").read_bytes():  # A zombie's is empty.
                if b"witnessed.sh" in command or b"runner.plugins.child" in command:
                    return "script"
                return self._started.get(pid, "worker" if b"runner" in command else None)
        return None


def _size(file):
    with suppress(FileNotFoundError):
        return file.stat().st_size


def _descendants(pid):
    with suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            for child in map(int, (thread / "children").read_text().split()):
                yield child
                yield from _descendants(child)
