"""What travels to a host, and what comes back. To a dispatch plugin both are bytes."""

from typing import Any

import msgspec

from runner.ledger.runs import Outcome
from runner.ledger.spending import Request
from runner.outbox.compose import Letter
from runner.plugins.context import Input
from runner.registry.model import Allowance


class Errand(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    home: str
    job: dict[str, Any]  # Not a Job yet, so that a host can tell which fields it does not know.
    slot: int
    trigger: str
    attempt: int
    upstream: int | None
    rehearsal: bool
    inputs: list[Input]
    carried: dict[str, bytes]
    allowances: dict[str, Allowance]


class Report(msgspec.Struct, frozen=True):
    outcome: Outcome
    seconds: float = 0
    letter: Letter | None = None
    collected: bytes = b""  # Text that no agent has handled. It outlives a failure.
    requests: list[Request] = []
