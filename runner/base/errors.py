"""Expected errors, and the one place where they become a sentence and an exit code."""

import sqlite3
import sys
from collections.abc import Callable, Iterable
from functools import lru_cache


class RunnerError(Exception):
    """A mistake or a condition that the user can mend. Anything else is our bug."""


class BrokenRegistry(RunnerError):
    """The registry as a whole cannot be used."""


class HomeFault(RunnerError):
    """Nothing can be recorded, so nothing may start. `kind` tells one such fault from another."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Unwind(BaseException):
    """Ends our own work early. It is no Exception, so that it passes through plugins' code."""


class JobError(RunnerError):
    """Fails a run. The message becomes its `reason`, and `code` its `reason_code`.

    `shared_cause` names something that stops many jobs alike, so that they share one alert.
    A `permanent` failure is not retried. With `start_over`, the next attempt repeats every step.
    """

    def __init__(
        self,
        message: str,
        code: str = "job_error",
        *,
        shared_cause: str | None = None,
        permanent: bool = False,
        start_over: bool = False,
    ) -> None:
        super().__init__(message)
        self.start_over = start_over
        self.code = code
        self.shared_cause = shared_cause
        self.permanent = permanent


class MissingSecret(JobError):
    def __init__(self, name: str, mistakes_in_env: list[str]) -> None:
        remedy = next(iter(mistakes_in_env), "add it to .env")
        super().__init__(f"{name} is not set; {remedy}", "missing_secret")


class DeliveryError(RunnerError):
    """Fails one attempt to send. It is tried again later unless it is `permanent`.

    `unconfirmed` is true, or the chance, that it arrived anyway. That bounds its resends.
    """

    def __init__(
        self,
        message: str,
        *,
        permanent: bool = False,
        retry_after: float | None = None,
        unconfirmed: float = False,
    ) -> None:
        super().__init__(message)
        self.permanent = permanent
        self.retry_after = retry_after
        self.unconfirmed = unconfirmed


EXPECTED = (RunnerError, OSError, sqlite3.DatabaseError)


def is_from_the_ledger(error: BaseException | None) -> bool:
    """A plugin may use SQLite too, so this goes by whose code made the call."""
    trace = error.__traceback__ if isinstance(error, sqlite3.DatabaseError) else None
    while trace and trace.tb_next:
        trace = trace.tb_next
    return bool(trace and trace.tb_frame.f_globals.get("__name__", "").startswith("runner."))


def explain(error: BaseException) -> str:
    if isinstance(error, RunnerError):
        return str(error)
    if is_from_the_ledger(error):
        return f"the ledger (var/ledger.db) cannot be used: {error}"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"{type(error).__name__}: {error}"


def exit_code_of(action: Callable[[], int]) -> int:
    try:
        return action()
    except EXPECTED as error:
        complain(explain(error))
        return 1


def complain(message: str) -> None:
    print(f"runner: {message}", file=sys.stderr)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A hint to append to a message, or nothing."""
    return _hint(word.strip().casefold()[:200], tuple(known))


@lru_cache(maxsize=64)  # One typo may be in every job.
def _hint(word: str, known: tuple[str, ...]) -> str:
    from difflib import get_close_matches

    by_folded = {name.casefold(): name for name in known}
    close = get_close_matches(word, by_folded, n=1)
    return f'; did you mean "{by_folded[close[0]]}"?' if close else ""
