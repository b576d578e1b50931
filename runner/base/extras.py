"""Optional dependencies."""

import shlex
import sys
from importlib import import_module
from typing import Any

from runner.base.errors import JobError


def import_extra(module: str, extra: str) -> Any:
    """The module, or an error with the command that installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise missing_extra(extra) from error


def missing_extra(extra: str) -> JobError:
    from importlib.metadata import requires

    # By their own names: tickrunner is not on PyPI, so "tickrunner[extra]" would not be found.
    listed = (line.partition(";") for line in requires("tickrunner") or ())
    packages = [package.strip() for package, _, marker in listed if extra in marker.split("'")]
    if "pipx" in sys.prefix:
        command = ["pipx", "inject", "tickrunner"]
    elif "/uv/" in sys.prefix:
        command = ["uv", "pip", "install", "--python", sys.executable]
    else:
        command = [sys.executable, "-m", "pip", "install"]
    install = shlex.join([*command, *packages])
    return JobError(f'this needs the extra "{extra}"; install it with: {install}', "missing_extra")
