"""The processes that descend from this one, which are the only ones that it kills. Linux only."""

import os
import signal
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from .startup.forks import is_cold

APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT
AS_SYSTEMD = ["/bin/sh", "-c", 'LISTEN_PID=$$ exec "$@"', "sh"]


class Processes:
    def __init__(self, world):
        self._world = world
        self._started = {}
        self.killed, self._on_success = set(), {}

    def start(self, *words, on_success=None):
        world = self._world
        if is_cold():
            pid = self._spawn(world.argv(*words))
        else:
            pid = world.fork(words, world.log, world.log)
        self._started[pid] = "tick" if words[0] == "tick" else "command"
        self._on_success[pid] = on_success

    def listen_on(self, socket):
        """Starts `runner listen`, unless it is running."""
        if "listener" not in self._started.values():
            argv = [*AS_SYSTEMD, *self._world.argv("listen", "--idle", "2s")]
            self._started[self._spawn(argv, (os.POSIX_SPAWN_DUP2, socket.fileno(), 3))] = "listener"

    def _spawn(self, argv, *actions):
        to_log = [(os.POSIX_SPAWN_OPEN, out, self._world.log, APPEND, 0o600) for out in (1, 2)]
        return os.posix_spawn(argv[0], argv, self._world.env, file_actions=[*to_log, *actions])

    def reap(self):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:  # The forker is always there to wait for.
            pid, status = ended
            self._started.pop(pid, None)
            if (on_success := self._on_success.pop(pid, None)) and not status:
                on_success()

    def any_left(self):
        self.reap()
        return any(self._ours())

    def ticks_running(self):
        return list(self._started.values()).count("tick")

    def by_kind(self):
        alive = defaultdict(list)
        for pid in sorted(self._ours()):
            alive[self._kind(pid)].append(pid)
        return alive

    def kill(self, pid):
        """Returns whether it was still there."""
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
            self.killed.add(str(pid))
            return True
        return False

    def stop_a_worker(self, rng):
        """Only one that has made itself known. Before that it holds nothing that others need."""
        known = {file.name for file in self._world.home.glob("var/workers/*") if _size(file)}
        pids = sorted(pid for pid in self._ours() if str(pid) in known)
        with suppress(IndexError, ProcessLookupError):
            os.kill(rng.choice(pids), signal.SIGSTOP)
            return True
        return False

    def _ours(self):
        return _descendants(os.getpid(), but=self._world.forker.pid)

    def _kind(self, pid):
        with suppress(OSError):
            if command := Path(f"/proc/{pid}/cmdline").read_bytes():  # A zombie's is empty.
                if b"/scripts/" in command or b"runner.plugins.child" in command:
                    return "script"
                is_runner = b"runner" in command or b"forker.py" in command
                return self._started.get(pid, "worker" if is_runner else None)
        return None


def _size(file):
    with suppress(FileNotFoundError):
        return file.stat().st_size


def _descendants(pid, but):
    with suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            for child in map(int, (thread / "children").read_text().split()):
                if child != but:
                    yield child
                    yield from _descendants(child, but)
