"""The idle tick: one small file says until when there is nothing to do, and under what conditions.

`var/idle` holds a span of time, a fingerprint, and the paths that plugins watch. It is written and
removed only under the ledger's write lock, and every write to the ledger removes it. This module
runs 1,440 times a day, so it imports only what Python has loaded already.
"""

import os
import sys
import time

TICK_RECORD_BYTES = 12


def pass_tick(root: str, now: float) -> bool:
    """Record this tick and return True, if it is certain that there is nothing to do."""
    try:
        with open(f"{root}/var/idle", "rb") as file:
            since, until, recorded = file.read().split(b"\n", 2)
        if float(since) <= now < float(until) and recorded == fingerprint(root) + _watch_again(
            recorded
        ):
            record_tick(root, now)
            return True
    except (OSError, ValueError):
        pass  # The full tick finds the cause and reports it.
    return False


def declare(root: str, since: float, until: float, recorded: bytes) -> None:
    # No rename is needed: a torn file matches no fingerprint.
    with open(f"{root}/var/idle", "wb") as file:
        file.write(b"%f\n%f\n%s" % (since, until, recorded))


def watch(paths: list[bytes]) -> bytes:
    """The paths and their present state, to be appended to a fingerprint.

    It ends in a mark, so that a torn file cannot pass for a shorter list.
    """
    return b"".join(map(watch_one, paths)) + b"\0."


def watch_one(path: bytes) -> bytes:
    return b"\0%b\0%a" % (path, identity(path))


def _watch_again(recorded: bytes) -> bytes:
    return watch(recorded.split(b"\0")[1:-1:2])


def revoke(root: str) -> None:
    try:  # noqa: SIM105 (contextlib is an import)
        os.unlink(f"{root}/var/idle")
    except FileNotFoundError:
        pass


def record_tick(root: str, now: float) -> None:
    with open(f"{root}/var/ticks", "ab") as file:
        file.write(b"%011d\n" % now)


def fingerprint(root: str) -> bytes:
    """All that decides what the registry means. Any edit changes a file's ctime."""
    files = (f"{root}/registry.json", f"{root}/.env", "/etc/localtime")
    facts = [os.geteuid(), os.environ.get("TZ"), _boot(), *map(identity, files)]
    return ascii(facts).encode() + code_fingerprint(root)


def code_fingerprint(root: str) -> bytes:
    """The installed packages and the home's drop-in plugins."""
    paths = [__file__, *(path for path in sys.path if path.endswith("-packages"))]
    folder = f"{root}/plugins"
    if os.path.isdir(folder):
        paths += sorted(f"{folder}/{name}" for name in os.listdir(folder) if name.endswith(".py"))
    return ascii([(path, identity(path)) for path in paths]).encode()


def linux_boot_id() -> str | None:
    try:
        with open("/proc/sys/kernel/random/boot_id", "rb") as file:
            return file.read().decode().strip()
    except OSError:
        return None


def _boot() -> str | int:
    # Elsewhere the minute of the boot will do: a false change costs only one full tick.
    return linux_boot_id() or int(time.time() - time.clock_gettime(time.CLOCK_MONOTONIC)) // 60


def identity(path: str | bytes) -> tuple[int, int, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
