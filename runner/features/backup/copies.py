"""Telling a copy of a home from one that was moved.

`var/place` holds a random token and the home's path. If the path is not ours, and a home with the
same token is still there, then we are its copy.
"""

import os
from contextlib import suppress

from runner.base.errors import RunnerError, complain
from runner.base.files import write_atomically
from runner.base.home import Home
from runner.base.locks import try_lock
from runner.base.tick_log import last_tick
from runner.engine.runtime import Runtime
from runner.features.backup import gap
from runner.features.backup.reasons import GapReason
from runner.ledger.anchor import Anchor


def notice_copy(runtime: Runtime) -> None:
    home = runtime.home
    if _place(home)[1] == str(home.root):
        return
    if not (lock := try_lock(home, "place", wait=60)):
        raise RunnerError("another command is still checking whether this home is a copy")
    try:
        token, path = _place(home)  # Another tick may have been quicker.
        if path == str(home.root):
            return
        original = Home(path or runtime.ledger.get("served_for_real") or home.root)
        if _is_copy_of(original, home, token):
            _part_from(runtime, original)
        write_atomically(
            home.var / "place", b"%b %b" % (os.urandom(8).hex().encode(), bytes(home.root))
        )
    finally:
        lock.release()


def _place(home: Home) -> tuple[str, str]:
    """The token and the path. Both are empty for a home of the first release."""
    with suppress(FileNotFoundError):
        token, _, path = os.fsdecode((home.var / "place").read_bytes()).partition(" ")
        return token, path
    return "", ""


def _is_copy_of(original: Home, home: Home, token: str) -> bool:
    try:
        is_another = not original.ledger.samefile(home.ledger)
        return is_another and (not token or _place(original)[0] == token)
    except PermissionError:  # It is another user's, and still there.
        return True
    except OSError:
        return False


def _part_from(runtime: Runtime, original: Home) -> None:
    now, until = runtime.clock.now(), Anchor(original).claimed_until or last_tick(original)
    with runtime.ledger.transaction() as tx:
        pending = tx.messages.counts(0)["pending"]
        gap.inherit(tx, GapReason.COPIED, now)
        gap.enter_unknown_slots(tx, GapReason.COPIED, until or 0, now)
    withheld = f" Its pending messages ({pending}) are withheld; see `runner outbox`." * bool(
        pending
    )
    complain(f"this home is a copy of {original.root}, and leaves that one's runs alone.{withheld}")
