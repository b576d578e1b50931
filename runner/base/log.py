"""The log of processes that have no terminal. A worker's stderr is `var/worker.log`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from logging import Logger


def logger() -> "Logger":
    """Set up on first use, because most workers have nothing to log."""
    import logging

    log = logging.getLogger("tickrunner")
    if not log.handlers:
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%FT%T%z"))
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        log.propagate = False
    return log
