"""A run's processes: naming them safely on disk, finding them, and ending them.

psutil is imported on use, because a run that ends by itself never needs it.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import msgspec
from msgspec.structs import replace

from runner.idle import linux_boot_id

if TYPE_CHECKING:
    from psutil import Process

GRACE_SECONDS = 5


@cache
def boot_id() -> str:
    sysctl = ["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"]
    return linux_boot_id() or subprocess.run(sysctl, capture_output=True, text=True).stdout.strip()


class Group(msgspec.Struct, frozen=True):
    """A session and its descendants. A process that reuses the leader's id started later."""

    leader: int
    boot: str
    started: float  # The leader was alive at this time, as `_clock` counts it.
    deadline: float | None = None  # Of a worker's attempt, as `time.monotonic` counts it.
    file: tuple[int, int] | None = None  # The device and the inode of the file that this is in.

    @classmethod
    def led_by(cls, pid: int, deadline: float | None = None) -> "Group":
        return cls(pid, boot_id(), _clock(), deadline)

    def save(self, path: Path) -> None:
        with open(path, "wb") as file:
            file.write(msgspec.json.encode(replace(self, file=_place_of(file))))

    @classmethod
    def load(cls, path: Path) -> "Group | None":
        """None also for a copy of the file, since the processes then belong to another home."""
        with suppress(FileNotFoundError, msgspec.DecodeError), open(path, "rb") as file:
            group = msgspec.json.decode(file.read(), type=cls, strict=False)
            return group if group.file in (None, _place_of(file)) else None
        return None

    def leader_if_alive(self) -> "Process | None":
        import psutil

        with suppress(psutil.Error):
            process = psutil.Process(self.leader)
            is_the_same = self.boot == boot_id() and _start_of(process) <= self.started
            return process if is_the_same and process.status() != psutil.STATUS_ZOMBIE else None
        return None

    def end(self, pause: Callable[[float], object] = time.sleep) -> bool:
        """SIGTERM, then SIGKILL after the grace period. Returns whether all are gone."""
        known: set[Process] = set()
        for sent, seconds in ((signal.SIGTERM, GRACE_SECONDS), (signal.SIGKILL, 2)):
            deadline, signalled = time.monotonic() + seconds, False
            while (members := self._members(known)) and time.monotonic() < deadline:
                # SIGTERM goes out once, so that what a trap starts may clean up in peace.
                for pid in members if sent == signal.SIGKILL or not signalled else ():
                    with suppress(ProcessLookupError, PermissionError):
                        os.kill(pid, sent)
                signalled = True
                pause(0.02)
        return not members

    def _members(self, known: "set[Process]") -> list[int]:
        """Adds them to `known`, since an orphan outside the session does not show its origin."""
        import psutil

        if self.boot != boot_id():
            return []
        with suppress(psutil.Error):
            if _start_of(psutil.Process(self.leader)) > self.started:
                return []
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                if os.getsid(pid) == self.leader:
                    known.add(psutil.Process(pid))
        descendants: set[Process] = set()
        for process in sorted(known, key=lambda each: each.pid):
            if process not in descendants:  # Each search reads the whole process table.
                with suppress(psutil.Error):
                    descendants.update(process.children(recursive=True))
        known |= descendants
        alive = []
        for process in known:
            with suppress(psutil.Error):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    alive.append(process.pid)
        return alive


def _place_of(file: BinaryIO) -> tuple[int, int]:
    status = os.fstat(file.fileno())
    return status.st_dev, status.st_ino


def _clock() -> float:
    """Hundredths of a second. Linux counts from the boot, so setting the clock has no effect."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME) * 100
    return time.time() * 100


def _start_of(process: "Process") -> int:
    import psutil

    return round((process.create_time() - (psutil.boot_time() if psutil.LINUX else 0)) * 100)
