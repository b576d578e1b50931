"""What has lately gone wrong in each plugin, kept in `var/faults/` for all processes to see."""

import os
import time
import zlib
from contextlib import suppress
from functools import cached_property

import msgspec

from runner import idle
from runner.base.files import write_atomically
from runner.base.home import Home
from runner.base.times import MINUTE
from runner.model.settings import Settings
from runner.secrets import Secrets

PAUSE = 15 * MINUTE


class Fault(msgspec.Struct):
    plugin: str
    part: str  # A hook's name, or another part of the plugin, such as its import.
    cause: str
    paused_until: float
    code: int  # A fault is forgotten when the plugins' code changes.


class Faults:
    def __init__(self, home: Home | None) -> None:
        self._home = home
        self._earlier = {(each.plugin, each.part): each for each in self.stored()}
        self._own: dict[tuple[str, str], Fault] = {}

    def stored(self) -> list[Fault]:
        found = []
        for file in sorted(self._home.faults.glob("*.json")) if self._home else ():
            with suppress(OSError, msgspec.DecodeError):
                found.append(msgspec.json.decode(file.read_bytes(), type=Fault))
        return [fault for fault in found if fault.code == self._code]

    def pausing(self, plugin: str, part: str) -> Fault | None:
        """The fault for which this part must not be tried now."""
        fault = self._own.get((plugin, part)) or self._earlier.get((plugin, part))
        return fault if fault and 0 < fault.paused_until - time.time() <= PAUSE else None

    def failed(self, plugin: str, part: str, cause: str, *, pause: bool) -> None:
        """A failure that costs no time needs no `pause`, and may concern only one job."""
        if not (home := self._home) or ((plugin, part) in self._own and not pause):
            return
        cause = Secrets(home, Settings()).redactor.text(cause)
        fault = Fault(plugin, part, cause, time.time() + PAUSE if pause else 0, self._code)
        self._own[plugin, part] = fault
        with suppress(OSError):  # A full disk is reported as such.
            if home.var.stat().st_uid == os.geteuid():
                write_atomically(home.faults / _name(plugin, part), msgspec.json.encode(fault))
                idle.revoke(str(home.root))

    def worked(self, plugin: str, part: str) -> None:
        """That it works for one job does not undo a failure for another in this process."""
        if self._earlier.pop((plugin, part), None) and (plugin, part) not in self._own:
            assert self._home
            with suppress(OSError):
                (self._home.faults / _name(plugin, part)).unlink()
                idle.revoke(str(self._home.root))

    @cached_property
    def _code(self) -> int:
        return zlib.crc32(idle.code_fingerprint(str(self._home.root))) if self._home else 0


def _name(plugin: str, part: str) -> str:
    return f"{zlib.crc32(os.fsencode(f'{plugin} {part}')):08x}.json"
