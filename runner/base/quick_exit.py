"""Ending without freeing each object, which would copy every page that a worker shares."""

import atexit
import os
import sys
from collections.abc import Callable
from typing import NoReturn

_code = 1


def after(work: Callable[[], int]) -> NoReturn:
    """Exits with the result of `work`."""
    global _code
    atexit.register(_leave)  # It is the first to be registered, and so runs last.
    _code = work()
    sys.exit(_code)


def forgo() -> None:
    """For code that is not ours, which may count on Python to close its files."""
    atexit.unregister(_leave)


def _leave() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(_code)
