"""A few facts about the ledger, kept outside `var/`, which show that it was lost or put back."""

import os
from contextlib import suppress

from runner import idle
from runner.base.home import Home

_DIGITS = 20
_CLAIMED_UNTIL, _NEWEST_RUN, _STEPS = 0, _DIGITS, 2 * _DIGITS  # Their offsets in the file.


class Anchor:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._marks = home.anchor / "marks"
        self._damage = home.anchor / "damage"

    @property
    def was_ticked(self) -> bool:
        return self._marks.exists() or self._home.ticks.exists()

    @property
    def claimed_until(self) -> int | None:
        """No slot after this time has started."""
        return self._read(_CLAIMED_UNTIL)

    @property
    def progress(self) -> tuple[int, int]:
        """The newest run's id and the count of steps. A ledger with less is an old copy."""
        return self._read(_NEWEST_RUN) or 0, self._read(_STEPS) or 0

    @property
    def damage(self) -> str | None:
        """What some process has found wrong. It stays until the ledger has been repaired."""
        with suppress(FileNotFoundError, NotADirectoryError), open(self._damage, "rb") as file:
            return file.read().decode(errors="replace") or "an earlier command found it so"
        return None

    def note_claim(self, now: float) -> None:
        """Call this before the claim is committed, so that the mark is never too early."""
        self._write(_CLAIMED_UNTIL, int(now))

    def note_progress(self, newest_run: int, steps: int) -> None:
        """Call this after the commit, so that the marks are never ahead of a sound ledger."""
        with suppress(OSError):  # A mark that lags is harmless.
            self._write(_NEWEST_RUN, newest_run, steps)

    def note_damage(self, cause: str) -> None:
        with suppress(OSError):
            if self._home.root.stat().st_uid == os.geteuid():
                idle.revoke(str(self._home.root))
                self.prepare()
                self._damage.write_text(cause, errors="replace")

    def forget_damage(self) -> None:
        self._damage.unlink(missing_ok=True)

    def prepare(self) -> None:
        if not self._home.anchor.is_dir():
            self._home.anchor.mkdir(mode=0o700, exist_ok=True)
            (self._home.anchor / ".gitignore").write_text("*\n")  # Users keep their home in git.

    def _read(self, offset: int) -> int | None:
        with suppress(OSError, ValueError):
            return int(self._marks.read_bytes()[offset : offset + _DIGITS])
        return None

    def _write(self, offset: int, *numbers: int) -> None:
        self.prepare()
        descriptor = os.open(self._marks, os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            os.pwrite(
                descriptor, b"".join(b"%*d\n" % (_DIGITS - 1, each) for each in numbers), offset
            )
        finally:
            os.close(descriptor)
