"""Replacing a file so that a crash leaves the old one or the new one, and trusting timestamps."""

import errno
import os
import stat
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """Keeps the file's owner and mode, and writes through a symbolic link."""
    path = Path(os.path.realpath(path))
    if path.exists() and not path.is_file():
        raise OSError(errno.EINVAL, "is not a regular file", str(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            if path.exists():
                _inherit(file.fileno(), path.stat())
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def _inherit(descriptor: int, old: os.stat_result) -> None:
    new = os.fstat(descriptor)
    if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
        os.fchown(descriptor, old.st_uid, old.st_gid)
    os.fchmod(descriptor, stat.S_IMODE(old.st_mode))


def timestamp_resolution(timestamp_ns: int) -> int:
    """Nanoseconds within which two changes of a file may get the same timestamp."""
    is_whole_second = not timestamp_ns % 1_000_000_000  # Some file systems count only those.
    return 2_000_000_000 if is_whole_second else 20_000_000
