"""What the core asks of a dispatch plugin, and what that answers."""

from typing import Literal

import msgspec


class Order(msgspec.Struct, frozen=True):
    """An attempt for some host to make, at most once for each `key`."""

    key: str
    queue: str
    errand: bytes | None  # For `Host.perform`. None once a host is known to have started it.
    stop: Literal["if_waiting", "now"] | None = None


class Progress(msgspec.Struct, frozen=True):
    """`no_worker` is waiting with nobody to take it; `unknown` is started, by a silent host."""

    state: Literal["waiting", "no_worker", "running", "unknown", "done", "withdrawn"]
    host: str | None = None
    age: float = 0  # Seconds since it started. The hosts' clocks need not agree.
    report: bytes | None = None  # From `Host`, when it is done.
