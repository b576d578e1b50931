"""The sandbox for a script that a model wrote. It is stricter than the one that a job can ask for.

What such a script prints is delivered, so it may not even read the home.
"""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache")
_MOST_KIB = 1 << 20
# A virtual environment's own Python is a link, and may lie in the home.
PYTHON = [os.path.realpath(sys.executable), "-I", "-S", "-X", "utf8"]


def confined(script: Path, path: str) -> list[str] | None:
    """None if bubblewrap is not on `path`."""
    if not (bwrap := shutil.which("bwrap", path=path)):
        return None
    readable = dict.fromkeys([*_SYSTEM, os.path.realpath(sys.base_prefix), PYTHON[0]])
    return [
        *(bwrap, *(word for each in readable for word in ("--ro-bind-try", each, each))),
        *("--ro-bind", str(script), "/script.py", "--remount-ro", "/", "--chdir", "/"),
        *("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session", "--"),
        *("/bin/sh", "-c", f'ulimit -v {_MOST_KIB} && exec "$@"', "sh", *PYTHON, "/script.py"),
    ]


def works(path: str) -> bool:
    """Many containers have bubblewrap, and do not allow it to run."""
    with suppress(OSError, subprocess.TimeoutExpired):
        argv = confined(Path(__file__).with_name("__init__.py"), path)
        return bool(argv and not subprocess.run(argv, capture_output=True, timeout=20).returncode)
    return False
