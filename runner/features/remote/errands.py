"""What travels to a host, and what comes back. To a dispatch plugin both are bytes.

The two homes may run different releases, so the encoded names are fixed.
"""

from typing import Any

import msgspec

from runner.model.message import NewMessage
from runner.model.run import Outcome
from runner.plugins.context import Input


class Errand(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    home: str
    job: dict[str, Any]  # It is no Job yet, so that a host can tell which fields it does not know.
    slot: int
    trigger: str
    attempt: int
    upstream: int | None
    record_only: bool = msgspec.field(name="rehearsal")
    inputs: list[Input]
    carried: dict[str, bytes]
    event: bytes | msgspec.UnsetType = msgspec.UNSET
    # The rest comes from other features' `export_run`.
    allowances: dict[str, Any] = {}


class Report(msgspec.Struct, frozen=True):
    outcome: Outcome
    seconds: float = 0
    message: NewMessage | None = msgspec.field(default=None, name="letter")
    # The rest comes from other features' `export_result`.
    collected: bytes = b""
    requests: list[Any] = []
