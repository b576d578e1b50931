"""A run's processes: naming them safely on disk, finding them, and ending them."""

import os
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import msgspec

from runner.idle import linux_boot_id

GRACE_SECONDS = 5
HAS_PROC = os.path.exists("/proc/self/stat")


class _Process(NamedTuple):
    pid: int
    parent: int
    session: int  # Where `ps` does not tell it, the process group.
    started: str
    is_zombie: bool


@cache
def boot_id() -> str:
    return linux_boot_id() or _output("/usr/sbin/sysctl", "-n", "kern.bootsessionuuid")


class Group(msgspec.Struct, frozen=True):
    """The boot and the start time tell our leader from a later process with the same number."""

    leader: int
    boot: str
    started: str

    @classmethod
    def led_by(cls, pid: int) -> "Group":
        return cls(pid, boot_id(), next((each.started for each in _processes(pid)), ""))

    def end(self, pause: Callable[[float], object] = time.sleep) -> bool:
        """SIGTERM, then SIGKILL after the grace period. Returns whether all are gone."""
        known: set[tuple[int, str]] = set()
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

    def _members(self, known: set[tuple[int, str]]) -> list[int]:
        """The leader's session and its descendants, which may have left the group or the session.

        `known` remembers them, since an orphan no longer shows whose it was.
        """
        table = _processes()
        reused = any(each.pid == self.leader and each.started != self.started for each in table)
        if self.boot != boot_id() or reused:
            return []
        found = [each for each in table if each.session == self.leader or _key(each) in known]
        pids = {each.pid for each in found}
        for member in found:  # The list grows as children are found.
            children = [
                each for each in table if each.parent == member.pid and each.pid not in pids
            ]
            pids.update(child.pid for child in children)
            found += children
        known.update(map(_key, found))
        return [each.pid for each in found if not each.is_zombie]


def _key(process: _Process) -> tuple[int, str]:
    return process.pid, process.started


def _processes(only: int | None = None) -> list[_Process]:
    return _from_proc(only) if HAS_PROC else _from_ps(only)


def _from_proc(only: int | None) -> list[_Process]:
    table = []
    for name in [str(only)] if only else filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
            stat = file.read().rpartition(b")")[2].decode().split()
            table.append(_Process(int(name), int(stat[1]), int(stat[3]), stat[19], stat[0] == "Z"))
    return table


def _from_ps(only: int | None) -> list[_Process]:
    columns = [f"-o{column}=" for column in ("pid", "ppid", "pgid", "stat", "lstart")]
    lines = _output("/bin/ps", f"-p{only}" if only else "-A", *columns).splitlines()
    return [
        _Process(int(pid), int(parent), int(group), started, state.startswith("Z"))
        for pid, parent, group, state, started in (line.strip().split(None, 4) for line in lines)
    ]


def _output(*argv: str) -> str:
    done = subprocess.run(argv, capture_output=True, text=True, env={"TZ": "UTC"})
    return done.stdout.strip()
