"""The sandbox for a script that a model wrote. It is stricter than the one that a job can ask for.

What such a script prints is delivered, so it may not even read the home.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache")
_MOST_KIB = 1 << 20
# A virtual environment's own Python is a link, and may lie in the home.
PYTHON = [os.path.realpath(sys.executable), "-I", "-S", "-X", "utf8"]


def confined(script: Path, path: str, home: Path | None = None) -> list[str] | None:
    """None if bubblewrap is not on `path`."""
    if not (bwrap := shutil.which("bwrap", path=path)):
        return None
    return [
        *(bwrap, *_mounts(home)),
        *("--ro-bind", str(script), "/script.py", "--remount-ro", "/", "--chdir", "/"),
        *("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session", "--"),
        *("/bin/sh", "-c", f'ulimit -v {_MOST_KIB} && exec "$@"', "sh", *PYTHON, "/script.py"),
    ]


def _mounts(home: Path | None) -> Iterator[str]:
    """A home within a readable folder, such as /usr/src/app, is covered with an empty one."""
    readable = dict.fromkeys([*_SYSTEM, os.path.realpath(sys.base_prefix), PYTHON[0]])
    for each in readable:
        yield from ("--ro-bind-try", each, each)
    home = home and home.resolve()
    for each in readable:
        if home and home.is_relative_to(real := os.path.realpath(each)):
            cover = str(each / home.relative_to(real))
            yield from ("--tmpfs", cover)
            for inner in (it for it in readable if Path(cover) in Path(it).parents):
                yield from ("--ro-bind-try", inner, inner)
            yield from ("--remount-ro", cover)


def works(path: str) -> bool:
    """Many containers have bubblewrap, and do not allow it to run."""
    with suppress(OSError, subprocess.TimeoutExpired):
        argv = confined(Path(__file__).with_name("__init__.py"), path)
        return bool(argv and not subprocess.run(argv, capture_output=True, timeout=20).returncode)
    return False
