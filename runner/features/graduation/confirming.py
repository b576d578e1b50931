"""Showing a script to a person, and asking for their consent."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from textwrap import indent

import click

from runner.base.errors import RunnerError
from runner.console.output import say
from runner.engine.outsider import require_outside_any_run
from runner.engine.runtime import Runtime


def confirm(runtime: Runtime, file: Path, question: str, *, yes: bool, on_stderr: bool) -> None:
    """Raises RunnerError unless a person agrees to the file as it is now."""
    require_outside_any_run(runtime)
    shown = file.read_bytes()
    text = shown.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    say(f"{file}:\n\n{indent(text, '    ')}", err=on_stderr)
    if not (yes or sys.stdin.isatty()):
        raise RunnerError("nothing was changed; confirm in a terminal, or pass --yes")
    with _interruptible():
        if not (yes or click.confirm(question, err=True)):
            raise RunnerError("nothing was changed")
    if file.read_bytes() != shown:
        raise RunnerError("the script has changed since it was shown")


@contextmanager
def _interruptible() -> Iterator[None]:
    """`get_ready` has taken over Ctrl-C, for the sake of runs."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, earlier)
