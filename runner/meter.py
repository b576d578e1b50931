"""The interface of `ctx.meter`, through which a run reserves money and reports what it spent."""

from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

import msgspec


class Usage(msgspec.Struct):
    turns: int = 1
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None  # None means unknown, and never zero.


class Reservation(NamedTuple):
    id: int
    usd: float | None


class Meter(Protocol):
    @property
    def limits(self) -> list[str]:
        """The names of the limits that the user has set on this run's spending."""

    def reserve(
        self, model: str, least: float | None, most: float | None, *, share: float = 1
    ) -> Reservation:
        """As much of `most` dollars as fits, or a JobError if `least` does not. None is unpriced.

        `share` is how much of what is left may be taken beyond `least`.
        """

    def settle(self, reservation: Reservation, usage: Usage, model: str | None = None) -> None:
        """Replaces the reservation by what the request really cost."""

    def release(self, reservation: Reservation) -> None:
        """For a request that was refused, and so cost nothing."""

    def abandon(self) -> None:
        """For a request that got no answer. Its worst case still counts as spent."""

    def shared(self, name: str) -> AbstractContextManager[dict[str, Any]]:
        """JSON values that all runs share, locked for the length of the block."""
