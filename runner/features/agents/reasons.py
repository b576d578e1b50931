"""The reason codes of this feature."""

from enum import StrEnum, auto


class AgentReason(StrEnum):
    BUDGET_HELD = auto()  # queued
    BUDGET = auto()  # failed
    EMPTY_REPLY = auto()  # failed
