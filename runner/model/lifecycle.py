"""The states of a run, and the one table of the ways from one state to the next."""

from collections.abc import Collection
from enum import Enum, StrEnum, auto
from typing import NamedTuple


class Status(StrEnum):
    QUEUED = auto()  # It waits for room, for a retry, for a hold to end, or in an outside queue.
    RUNNING = auto()
    OK = auto()
    FAILED = auto()
    TIMEOUT = auto()
    INTERRUPTED = auto()  # Its worker went away, so nobody knows whether the work was done.
    CANCELLED = auto()
    SKIPPED = auto()  # A rule said that it should not run.
    MISSED = auto()  # It should have run, and no tick came in time.
    UNKNOWN = auto()  # It may have run, in a time of which this ledger has no record.


LIVE = (Status.QUEUED, Status.RUNNING)
FAILURES = (Status.FAILED, Status.TIMEOUT, Status.INTERRUPTED)
_RESULTS = (Status.OK, *FAILURES, Status.CANCELLED, Status.SKIPPED)
_NOT_RUN = (Status.SKIPPED, Status.MISSED)


class Transition(Enum):
    ENTER = auto()  # A cause gets its entry in the ledger.
    START = auto()  # A worker begins an attempt.
    DELEGATE = auto()  # An attempt is handed to an outside queue.
    START_DELEGATED = auto()  # That queue says that the attempt has begun.
    UNDO = auto()  # The attempt did nothing, and does not count.
    REQUEUE = auto()  # The attempt is over, and the run waits for a retry or a release.
    FINISH = auto()  # The last attempt's outcome is recorded.
    DROP = auto()  # A waiting run ends without a further attempt.
    WRITE_OFF = auto()  # The ledger is a copy, and cannot know what became of the run.


class Rule(NamedTuple):
    sources: Collection[Status | None]
    targets: Collection[Status]
    attempts: int = 0  # What the transition adds to the run's count of attempts.
    needs_attempt: bool = False


RULES = {
    Transition.ENTER: Rule([None], [Status.QUEUED, Status.UNKNOWN, *_NOT_RUN]),
    Transition.START: Rule([Status.QUEUED], [Status.RUNNING], attempts=+1),
    Transition.DELEGATE: Rule([Status.QUEUED], [Status.QUEUED], attempts=+1),
    Transition.START_DELEGATED: Rule([Status.QUEUED], [Status.RUNNING], needs_attempt=True),
    Transition.UNDO: Rule(LIVE, [Status.QUEUED], attempts=-1, needs_attempt=True),
    # These two start from `queued` when an attempt was delegated, or its output was held.
    Transition.REQUEUE: Rule(LIVE, [Status.QUEUED], needs_attempt=True),
    Transition.FINISH: Rule(LIVE, _RESULTS, needs_attempt=True),
    Transition.DROP: Rule([Status.QUEUED], [Status.CANCELLED, *_NOT_RUN]),
    Transition.WRITE_OFF: Rule(LIVE, [Status.UNKNOWN]),
}


class IllegalTransition(Exception):
    """A bug in the runner. The transaction that it occurs in is rolled back."""


def attempts_after(
    transition: Transition, source: Status | None, target: Status, attempts: int
) -> int:
    """The run's count of attempts after a legal transition. Raises IllegalTransition."""
    rule = RULES[transition]
    lacks_attempt = rule.needs_attempt and not attempts
    if source not in rule.sources or target not in rule.targets or lacks_attempt:
        raise IllegalTransition(
            f"{transition.name} cannot lead from {source} to {target} after {attempts} attempts"
        )
    return attempts + rule.attempts
