"""The triggers and the reason codes of this feature."""

from enum import StrEnum, auto


class PipelineTrigger(StrEnum):
    AFTER = auto()


class PipelineReason(StrEnum):
    GATE_UNMET = auto()
    CONTEXT_TOO_OLD = auto()
