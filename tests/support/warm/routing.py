"""Which warm parent, if any, can run a command."""

import os
import sys

PYTHON = [sys.executable, "-P", "-m"]

# Forking takes longer the more a parent has loaded, so the model libraries have their own.
PARENTS = ("core", "agents")

# An interpreter reads such variables only as it starts. A fork can honour just these settings.
_READ_AT_START = ("PYTHON", "LANG", "LC_")
_HONOURED = {("LANG", "C.UTF-8"), ("LC_CTYPE", "C.UTF-8"), ("PYTHONUNBUFFERED", "1")}


def address_for(folder, words, env):
    """The socket of the parent for `python -P -m WORDS`, or None if it needs a new interpreter."""
    settings = {(os.fsdecode(name), os.fsdecode(value)) for name, value in env.items()}
    if any(name.startswith(_READ_AT_START) for name, _ in settings - _HONOURED):
        return None
    module, *arguments = map(os.fsdecode, words)
    if not module.startswith("runner"):
        return None
    is_agent = module != "runner" and any("agent" in word for word in arguments[:1])
    return os.path.join(folder, "agents" if is_agent else "core")
