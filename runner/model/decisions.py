"""What plugins answer when the kernel asks them about a tick or a run."""

import os
import re
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import force_setattr

from runner.base.text import map_texts
from runner.model.run import Reason, Trigger

MAX_EVENT_BYTES = 1 << 20


class Event(msgspec.Struct, frozen=True):
    """A cause for one run of `job`. The same `kind` and `key` never start that job twice.

    `kind` becomes the run's `trigger`, and `data` is any JSON value.
    """

    job: str
    kind: str
    key: str
    data: Any = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,31}", self.kind) or self.kind in tuple(Trigger):
            raise ValueError(
                f'"{self.kind}" cannot be the kind of an event; use a word of your own'
            )
        if not (isinstance(self.job, str) and isinstance(self.key, str)):
            raise TypeError("an event's job and key must be text")
        # A file's name may hold bytes that are not UTF-8, and must not cost the other events.
        force_setattr(self, "key", _as_utf8(self.key))
        force_setattr(self, "data", map_texts(self.data, _as_utf8))
        if len(self.payload()) > MAX_EVENT_BYTES:
            raise ValueError(f"the event is over {MAX_EVENT_BYTES >> 20} MiB")

    def payload(self) -> bytes:
        """What the run finds in `$RUNNER_EVENT`."""
        return msgspec.json.encode({"kind": self.kind, "key": self.key, "data": self.data})


class Wake(msgspec.Struct, frozen=True):
    """Asks for a full tick at a Unix time, or as soon as a file or a folder's listing changes."""

    at: float | None = None
    path: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        _require_types({"at": self.at}, int | float | None)
        _require_types({"path": self.path}, str | os.PathLike | None)
        if b"\0" in os.fsencode(self.path or ""):
            raise ValueError("a path cannot hold a NUL character")


class Skip(msgspec.Struct, frozen=True):
    """Ends a run as `skipped`. With `report`, the reason is delivered as a message."""

    reason: str
    code: str = Reason.NOT_ADMITTED
    report: bool = False

    def __post_init__(self) -> None:
        _require_types({"reason": self.reason, "code": self.code}, str)


class Hold(msgspec.Struct, frozen=True):
    """Leaves a run in the queue. The plugin is asked again at `until`, or else at the next tick."""

    reason: str
    until: float | None = None
    plugin: str | None = None  # The runner fills this in.

    def __post_init__(self) -> None:
        _require_types({"reason": self.reason}, str)
        _require_types({"until": self.until}, int | float | None)


class Limit(msgspec.Struct, frozen=True):
    """Of the jobs that have a limit of this name, at most `at_once` run at the same time."""

    name: str
    at_once: int

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w.:-]+", self.name):
            raise ValueError("a limit's name is made of letters, digits, dots, colons and dashes")
        _require_types({"at_once": self.at_once}, int)


def _as_utf8(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _require_types(values: Mapping[str, object], wanted: Any) -> None:
    """Raises in the plugin's own call, where the mistake is counted as that plugin's."""
    for name, value in values.items():
        if not isinstance(value, wanted):
            raise TypeError(f"{name} cannot be a {type(value).__name__}")
