"""Whether a run has written a file."""

import glob
import os
import time
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

from runner.api import Context, format_duration

_COARSEST_TIMESTAMP = 2  # Seconds, as on FAT.


class State(NamedTuple):
    """It leaves out the time of the last change to the inode, which `chmod` alone would move."""

    modified: float
    size: int
    inode: int


Snapshot = dict[str, State]


def snapshot(ctx: Context, pattern: str) -> Snapshot:
    """The regular files that a path stands for. Only `*` is special in it."""
    found = {}
    for name in glob.glob(glob.escape(str(ctx.path(pattern))).replace("[*]", "*")):
        with suppress(OSError):
            if S_ISREG((status := os.stat(name)).st_mode):
                found[name] = State(status.st_mtime, status.st_size, status.st_ino)
    return found


def flaw_in_file(ctx: Context, pattern: str, min_bytes: int, before: Snapshot) -> str | None:
    """What was found instead of a file of that size which this run has written."""
    if not (now := snapshot(ctx, pattern)):
        return f"{'a folder' if ctx.path(pattern).is_dir() else 'no file'} at {ctx.path(pattern)}"
    # An earlier attempt wrote it if this one has resumed from that one's collected text.
    sizes = [
        state.size
        for name, state in now.items()
        if (state != before.get(name) and state.modified >= ctx.began_at - _COARSEST_TIMESTAMP)
        or ctx.began_at <= state.modified <= time.time()
    ]
    if sizes:
        return None if max(sizes) >= min_bytes else f"{max(sizes):,} bytes"
    newest = max(now, key=now.__getitem__)
    age = format_duration(max(0, time.time() - now[newest].modified))
    return f"{Path(newest).name}, which was written {age} ago"
