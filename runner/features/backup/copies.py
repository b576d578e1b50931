"""Telling a copy of a home from one that was moved.

`var/place` says where and when it was written. If that was another path, and a home with the same
record is still there, we are its copy. If it was this path and another file, a copy was put back.
"""

import os
import time
from contextlib import suppress

import msgspec

from runner.base.errors import RunnerError, complain
from runner.base.home import Home
from runner.base.locks import try_lock
from runner.base.tick_log import last_tick
from runner.engine.runtime import Runtime
from runner.features.backup import gap
from runner.features.backup.reasons import GapReason
from runner.ledger.anchor import Anchor

_WRITING_NS = 50_000_000


class Place(msgspec.Struct):
    path: bytes
    inode: int
    written_ns: int


def notice_copy(runtime: Runtime) -> None:
    home = runtime.home
    if _is_in_place(home):
        return
    if not (lock := try_lock(home, "place", wait=60)):
        raise RunnerError("another command is still checking whether this home is a copy")
    try:
        if not _is_in_place(home):  # Another tick may have been quicker.
            _part_from_original(runtime, _place_of(home))
            with open(home.var / "place", "wb") as file:
                inode = os.fstat(file.fileno()).st_ino
                file.write(msgspec.json.encode(Place(bytes(home.root), inode, time.time_ns())))
    finally:
        lock.release()


def _place_of(home: Home) -> Place | None:
    """None for a home of the first release."""
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode((home.var / "place").read_bytes(), type=Place)
    return None


def _is_in_place(home: Home) -> bool:
    if not (place := _place_of(home)) or place.path != bytes(home.root):
        return False
    # Both must differ: some file systems renumber at each mount, and chmod changes the ctime.
    file = (home.var / "place").stat()
    return file.st_ino == place.inode or file.st_ctime_ns < place.written_ns + _WRITING_NS


def _part_from_original(runtime: Runtime, place: Place | None) -> None:
    home, now = runtime.home, runtime.clock.now()
    path = os.fsdecode(place.path) if place else runtime.ledger.get("served_for_real")
    original = Home(path or home.root)
    if place and original.root == home.root:
        reason, until = GapReason.RESTORED, now
        news = "this home has been replaced by a copy, and does not repeat the time since"
    elif _is_copy_of(original, home, place):
        reason, until = GapReason.COPIED, Anchor(original).claimed_until or last_tick(original) or 0
        news = f"this home is a copy of {original.root}, and leaves that one's runs alone"
    else:
        return
    with runtime.ledger.transaction() as tx:
        pending = tx.messages.counts(0)["pending"]
        gap.inherit(tx, reason, now)
        gap.enter_unknown_slots(tx, reason, until, now)
    withheld = f" Its pending messages ({pending}) are withheld; see `runner outbox`."
    complain(f"{news}.{withheld if pending else ''}")


def _is_copy_of(original: Home, home: Home, place: Place | None) -> bool:
    try:
        is_another = not original.ledger.samefile(home.ledger)
        return is_another and (not place or _place_of(original) == place)
    except PermissionError:  # It is another user's, and still there.
        return True
    except OSError:
        return False
