"""Giving up on code that we cannot trust to return: a plugin's, or a slow server's exchange."""

import math
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from threading import Thread, current_thread, main_thread
from typing import TypeVar

Answer = TypeVar("Answer")
_RECHECK_SECONDS = 0.2
# The monotonic time at which the innermost call must end. It is in a list so that it can move.
_ends_at: ContextVar[list[float] | None] = ContextVar("ends_at", default=None)


class Overdue(BaseException):
    """It is no Exception, so that the late code cannot swallow it by accident."""


def within(seconds: float, call: Callable[[], Answer]) -> Answer:
    """Raises Overdue. Only the main thread can be interrupted, so others use `in_thread`."""
    if current_thread() is not main_thread():
        return in_thread(seconds, call)
    _handle_alarms()
    token = _ends_at.set([time.monotonic() + seconds])
    outer_timer = signal.setitimer(signal.ITIMER_REAL, seconds, _RECHECK_SECONDS)
    try:
        return call()
    finally:
        _ends_at.reset(token)
        signal.setitimer(signal.ITIMER_REAL, *outer_timer)


def in_thread(seconds: float, call: Callable[[], Answer]) -> Answer:
    """Raises Overdue, and leaves the call behind in a thread that ends with the process."""
    ends_at = [time.monotonic() + seconds]
    answers: list[Answer] = []
    errors: list[BaseException] = []

    def work() -> None:
        _ends_at.set(ends_at)
        try:
            answers.append(call())
        except BaseException as error:
            errors.append(error)

    thread = Thread(target=copy_context().run, args=(work,), daemon=True)
    thread.start()
    while thread.is_alive():
        if (left := ends_at[0] - time.monotonic()) <= 0:
            raise Overdue
        thread.join(min(left, _RECHECK_SECONDS))
    if errors:
        raise errors[0]
    return answers[0]


@contextmanager
def not_counted() -> Iterator[None]:
    """For work that has a deadline of its own, inside a call that has one too."""
    ends_at = _ends_at.get() or [math.inf]
    left, ends_at[0] = ends_at[0] - time.monotonic(), math.inf
    try:
        yield
    finally:
        ends_at[0] = time.monotonic() + left


@cache  # Setting a handler for each call would double the cost of checking a job.
def _handle_alarms() -> None:
    def on_alarm(*_: object) -> None:
        if (ends_at := _ends_at.get()) and time.monotonic() >= ends_at[0]:
            raise Overdue

    signal.signal(signal.SIGALRM, on_alarm)
