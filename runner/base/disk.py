"""Room on the home's disk. `var/reserve` keeps some back, to finish a run when the disk is full."""

import os
from contextlib import suppress

from runner.base.errors import HomeFault
from runner.base.home import Home

RESERVE_BYTES = 4 << 20  # A run's logs, output and message fit in this.
_LEAST_FREE_BYTES = 256 << 10


def full_disk(home: Home) -> HomeFault | None:
    """The fault, if there is too little room to start a job."""
    disk = os.statvfs(home.root)
    free = (disk.f_bavail if os.geteuid() else disk.f_bfree) * disk.f_frsize
    lacks_room = disk.f_blocks and free < _LEAST_FREE_BYTES + _missing_reserve(home, disk)
    if not (lacks_room or (disk.f_files and not disk.f_ffree)):
        return None
    left = f"{free >> 10:,} KiB are free" if lacks_room else "it has no free inodes"
    return HomeFault("disk", f"the disk of {home.root} is full ({left}), so no job starts")


def require_room(home: Home) -> None:
    """Also puts the reserve back after it was used."""
    if fault := full_disk(home):
        raise fault
    disk = os.statvfs(home.root)
    if missing := _missing_reserve(home, disk):
        try:
            with open(home.reserve, "ab") as file:
                if hasattr(os, "posix_fallocate"):
                    os.posix_fallocate(file.fileno(), 0, _reserve_bytes(disk))
                else:  # macOS
                    file.write(bytes(missing))
        except OSError as error:
            raise HomeFault("disk", f"cannot write in {home.var}: {error.strerror}") from None


def require_writable(home: Home) -> None:
    """A detached worker could tell nobody, and SQLite calls most such causes an "I/O error"."""
    try:
        home.prepare()
        for folder in (home.locks, home.scratch):
            probe = folder / f"probe-{os.getpid()}"
            try:
                probe.write_bytes(b"\n")
            finally:
                with suppress(OSError):
                    probe.unlink()
    except OSError as error:
        place = os.path.relpath(error.filename or home.var, home.root).partition("/probe")[0]
        cause = f"cannot write in {home.root / place}: {error.strerror}"
        raise full_disk(home) or HomeFault("disk", cause) from None
    require_room(home)


def use_reserve(home: Home) -> bool:
    """Returns whether that has freed any room."""
    with suppress(OSError):
        home.reserve.unlink()
        return True
    return False


def _missing_reserve(home: Home, disk: os.statvfs_result) -> int:
    wanted = _reserve_bytes(disk)
    with suppress(OSError):
        return max(0, wanted - home.reserve.stat().st_size)
    return wanted


def _reserve_bytes(disk: os.statvfs_result) -> int:
    return min(RESERVE_BYTES, disk.f_blocks * disk.f_frsize // 16)
