"""Giving up on code that we cannot trust to return: a plugin's, or a slow server's exchange."""

import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from threading import Thread, Timer, current_thread, main_thread
from typing import TypeVar

Answer = TypeVar("Answer")
_RECHECK_SECONDS = 0.2
_MOST_STRIKES = 5


class _Deadline:
    def __init__(self, at: float, if_stuck: Callable[[], object] = lambda: None) -> None:
        self.at = at  # As `time.monotonic` counts it.
        self.if_stuck = if_stuck
        self.strikes = 0


_deadline: ContextVar[_Deadline | None] = ContextVar("deadline", default=None)  # The innermost.


class Overdue(BaseException):
    """It is no Exception, so that the late code cannot swallow it by accident."""


def within(
    seconds: float, call: Callable[[], Answer], if_stuck: Callable[[], object] = lambda: None
) -> Answer:
    """Raises Overdue. Only the main thread can be interrupted, so others use `in_thread`.

    If the call swallows even that, `if_stuck` is called and the process ends.
    """
    if current_thread() is not main_thread():
        return in_thread(seconds, call)
    _handle_alarms()
    token = _deadline.set(_Deadline(time.monotonic() + seconds, if_stuck))
    outer_timer = signal.setitimer(signal.ITIMER_REAL, seconds, _RECHECK_SECONDS)
    try:
        return call()
    finally:
        _deadline.reset(token)
        signal.setitimer(signal.ITIMER_REAL, *outer_timer)


def in_thread(seconds: float, call: Callable[[], Answer]) -> Answer:
    """Raises Overdue, and leaves the call behind in a thread that ends with the process."""
    deadline = _Deadline(time.monotonic() + seconds)
    answers: list[Answer] = []
    errors: list[BaseException] = []

    def work() -> None:
        _deadline.set(deadline)
        try:
            answers.append(call())
        except BaseException as error:
            errors.append(error)

    thread = Thread(target=copy_context().run, args=(work,), daemon=True)
    thread.start()
    while thread.is_alive():
        if (left := deadline.at - time.monotonic()) <= 0:
            raise Overdue
        thread.join(min(left, _RECHECK_SECONDS))
    if errors:
        raise errors[0]
    return answers[0]


@contextmanager
def not_counted() -> Iterator[None]:
    """For work that has a deadline of its own, inside a call that has one too."""
    deadline = _deadline.get() or _Deadline(math.inf)
    left, deadline.at = deadline.at - time.monotonic(), math.inf
    try:
        yield
    finally:
        deadline.at = time.monotonic() + left


def exit_soon(code: int) -> None:
    """Python would wait at its exit, without end, for a thread that a plugin has left running."""
    if threading.active_count() > 1:
        sys.stdout.flush()
        timer = Timer(2, os._exit, [code])
        timer.daemon = True
        timer.start()


@cache  # Setting a handler for each call would double the cost of checking a job.
def _handle_alarms() -> None:
    def on_alarm(*_: object) -> None:
        if not (deadline := _deadline.get()) or time.monotonic() < deadline.at:
            return
        deadline.strikes += 1
        if deadline.strikes < _MOST_STRIKES:
            raise Overdue
        _deadline.set(None)
        deadline.if_stuck()
        os._exit(1)

    signal.signal(signal.SIGALRM, on_alarm)
