"""The reason codes of this feature. Each comes with the status `unknown`."""

from enum import StrEnum, auto


class GapReason(StrEnum):
    RESTORED = auto()
    REPAIRED = auto()
    COPIED = auto()
