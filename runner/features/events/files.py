"""The files that a pattern stands for, and the paths at which a change to them would show."""

import errno
import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from stat import S_ISREG
from typing import NamedTuple

from runner.base.errors import RunnerError
from runner.base.home import Home

MAX_FILES = 20_000


class File(NamedTuple):
    path: str
    key: str  # The same in a home that was moved or copied.
    state: str  # Any change to the file changes it.
    modified: int

    def as_data(self) -> dict[str, str]:
        """JSON cannot hold a name that is not UTF-8, so such a one is also given in hex."""
        is_text = self.path.encode(errors="replace").decode() == self.path
        return {"path": self.path} | ({} if is_text else {"bytes": os.fsencode(self.path).hex()})


def key_now(home: Home, path: str) -> str | None:
    with suppress(OSError):
        return _file(home, path, os.stat(path)).key
    return None


def matching_files(home: Home, pattern: str) -> tuple[list[File], list[str]]:
    """The files, oldest first, and the folders that were searched."""
    base, rest = _split(home, pattern)
    folders = [base]
    for depth in range(1, len(rest) + (rest[-1] == "**")):
        folders += _expand(base, [*rest[:depth], ""])
    for folder in folders:  # A search passes over these without a word.
        if os.path.isdir(folder) and not os.access(folder, os.R_OK | os.X_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES), folder)
    files = []
    for path in _expand(base, rest):
        with suppress(OSError):  # It has just gone, or is a link that leads nowhere.
            if S_ISREG((status := os.stat(path)).st_mode):
                files.append(_file(home, path, status))
    return sorted({*files}, key=lambda file: (file.modified, file.path)), folders


def _split(home: Home, pattern: str) -> tuple[str, list[str]]:
    """The folder that the pattern starts in, and its further parts."""
    parts = pattern.split("/") if not pattern.endswith("/") else f"{pattern}*".split("/")
    fixed = next((at for at, part in enumerate(parts) if glob.has_magic(part)), len(parts) - 1)
    start = "/".join(parts[:fixed]) or ("/" if pattern.startswith("/") else ".")
    return str(home.resolve(start)), parts[fixed:]


def _expand(base: str, parts: list[str]) -> list[str]:
    found = glob.iglob("/".join([glob.escape(base), *parts]))
    if "**" in parts:
        found = _below(base, parts)
    paths = list(islice(found, MAX_FILES + 1))
    if len(paths) > MAX_FILES:
        raise RunnerError(f"it matches over {MAX_FILES:,} files; move those that are done away")
    return paths


def _below(base: str, parts: list[str]) -> Iterator[str]:
    """The `glob` module would follow links to folders, and so find a file twice, or without end."""
    at = parts.index("**")
    rest = parts[at + 1 :] or ["*"]
    for top in _expand(base, [*parts[:at], ""]):
        for folder, inner, _ in os.walk(top.rstrip("/") or "/"):
            inner[:] = [name for name in inner if not name.startswith(".")]
            yield from _expand(folder, rest)


def _file(home: Home, path: str, status: os.stat_result) -> File:
    name = path.removeprefix(f"{home.root}/").encode(errors="backslashreplace").decode()
    key = f"{name}@{status.st_mtime_ns}+{status.st_size}"
    return File(path, key, f"{status.st_ino} {status.st_ctime_ns}", status.st_mtime_ns)
