"""Which warm parent, if any, can run a command."""

import os
import sys

from support.warm import client

PYTHON = [sys.executable, "-P"]

# Forking takes longer the more a parent has loaded, so the model libraries have their own.
PARENTS = ("core", "agents")

# An interpreter reads such variables only as it starts. A fork can honour just these settings.
_READ_AT_START = ("PYTHON", "LANG", "LC_")
_HONOURED = {("LANG", "C.UTF-8"), ("LC_CTYPE", "C.UTF-8"), ("PYTHONUNBUFFERED", "1")}


def address_for(folder, argv, env):
    """The socket of the parent for `argv`, or None if it needs a new interpreter."""
    settings = {(os.fsdecode(name), os.fsdecode(value)) for name, value in env.items()}
    words = list(map(os.fsdecode, argv))
    if words[: len(PYTHON)] != PYTHON:
        return None
    if any(name.startswith(_READ_AT_START) for name, _ in settings - _HONOURED):
        return None
    match words[len(PYTHON) :]:
        case ["-m", module, plugin, *_] if module.startswith("runner.") and ".agents." in plugin:
            return os.path.join(folder, "agents")
        case ["-m", module, *_] if module.partition(".")[0] == "runner":
            return os.path.join(folder, "core")
        case ["-c", _, *_]:
            return os.path.join(folder, "core")
    return None


def through_stand_in(folder, argv, env):
    """A command line that has a parent run `argv`, or `argv` itself if none can."""
    if address := address_for(folder, argv, env):
        return [sys.executable, "-IS", client.__file__, address, *argv[len(PYTHON) :]]
    return argv
