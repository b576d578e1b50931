"""A run, why it exists, and how an attempt at it ended."""

from enum import StrEnum, auto

import msgspec

from runner.model.lifecycle import LIVE, Status
from runner.model.message import NewMessage


class Trigger(StrEnum):
    """The kernel's own causes of a run. An Event brings another, as its `kind`."""

    SCHEDULE = auto()
    MANUAL = auto()
    REBOOT = auto()


class Reason(StrEnum):
    """The kernel's values of `reason_code`. Features and plugins add their own."""

    # queued
    RETRY = auto()
    HELD = auto()
    HANDED_OVER = auto()  # It waits in an outside queue, and all is well there.
    # ok, and silent
    NO_OUTPUT = auto()
    SILENCE_MARKER = auto()
    WAKE_GATE = auto()
    # failed
    EXIT_CODE = auto()
    SIGNAL = auto()
    START_FAILED = auto()
    BAD_CHECKPOINT = auto()
    SAVE_FAILED = auto()
    EXCEPTION = auto()
    INVALID_PARAMS = auto()
    BAD_RESULT = auto()
    PLUGIN_FAILED = auto()
    # timeout
    TIMEOUT = auto()
    # interrupted
    WORKER_DIED = auto()
    WORKER_STOPPED = auto()
    DISK_FULL = auto()
    # cancelled
    CANCELLED = auto()
    PAUSED = auto()
    REMOVED = auto()
    # skipped
    OVERLAP = auto()
    QUIET_HOURS = auto()
    MAX_RUNS = auto()
    NOT_ADMITTED = auto()
    UNCHANGED = auto()  # The job works and has found nothing new, so this counts as a success.
    # missed
    TOO_LATE = auto()
    SUPERSEDED = auto()


class Run(msgspec.Struct, frozen=True):
    id: int
    job_id: int
    trigger: str
    slot: int
    status: Status
    attempt: int
    upstream: int | None  # The run whose end caused this one.
    queue: str | None  # The outside queue that its latest attempt was delegated to.
    reason_code: str | None
    record_only: bool  # Its outcome and logs are recorded, and nothing else follows from it.
    held_by: str | None = None  # The plugin that has held this attempt, if any.
    is_past: bool = False  # It makes up for an old slot, and must not pass for the job's latest.
    is_muted: bool = False  # It saves its output, but sends nothing and starts no other run.
    has_overrides: bool = False  # Some of its job's fields were changed for it.

    @property
    def stands_apart(self) -> bool:
        """Then it neither takes up nor leaves work that the job's ordinary runs pass along."""
        return bool(self.is_past or self.has_overrides)

    @property
    def is_by_hand(self) -> bool:
        """Then a command has entered it, and waits for its end."""
        return self.trigger == Trigger.MANUAL or bool(self.is_past and not self.upstream)

    @property
    def is_delegated(self) -> bool:
        """Then no worker of this home is in charge of it, and only its queue can end it."""
        return bool(self.queue) and self.status in LIVE


class Outcome(msgspec.Struct):
    """How an attempt ended. Other hosts send this as JSON, so its encoded names are fixed."""

    status: Status
    code: str | None = None
    reason: str | None = None
    exit_code: int | None = None
    output: str = ""  # What is delivered. It is empty if the run was silent or did not succeed.
    logs: dict[str, str] = {}
    carry: dict[str, bytes] = {}  # What the job's next run is given, such as its checkpoint.
    shared_cause: str | None = None
    permanent: bool = False  # A retry would end the same way.
    private_log: bool = msgspec.field(default=False, name="in_agent")  # No message may quote it.

    @classmethod
    def cancelled(cls) -> "Outcome":
        return cls(Status.CANCELLED, Reason.CANCELLED, "cancelled by hand")

    @property
    def shows_success(self) -> bool:
        return self.status is Status.OK or self.code == Reason.UNCHANGED


class Result(msgspec.Struct):
    """All that the transaction which ends an attempt records."""

    outcome: Outcome
    message: NewMessage | None = None
