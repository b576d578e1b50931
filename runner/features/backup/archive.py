"""Writing and unpacking a backup: a gzipped tar of the user's files and of the ledger."""

import os
import shutil
import tarfile
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from gzip import BadGzipFile
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Annotated

import msgspec

from runner import __version__
from runner.base.errors import RunnerError
from runner.base.home import Home
from runner.base.locks import try_lock
from runner.ledger.database import Ledger
from runner.registry.document import read_document

FOLDERS = ("scripts", "prompts", "plugins", "skills", "state")
_MANIFEST, _LEDGER = "backup.json", "var/ledger.db"
_FILES = (_MANIFEST, _LEDGER, "registry.json", ".gitignore", ".env")
_FORMAT = 1
_SPOILT = (tarfile.TarError, BadGzipFile, EOFError, zlib.error, msgspec.DecodeError)
_UNUSABLE = (ValueError, OverflowError)  # A name or a time that no file can have.


class Manifest(msgspec.Struct):
    format: int
    taken_at: Annotated[float, msgspec.Meta(ge=0, le=1e11)]
    written_by: str = ""


def write_backup(home: Home, file: Path, *, with_env: bool) -> list[str]:
    """Replaces `file` only when the new archive is whole. Returns the names in it."""
    with TemporaryDirectory(prefix=".backup-", dir=file.parent) as folder:
        draft = Path(folder, "archive")
        _take_snapshot(home, Path(folder))
        sources = {name: Path(folder, name) for name in _FILES[:3]}
        sources |= {
            name: home.root / name for name in (".gitignore", *[".env"] * with_env, *FOLDERS)
        }
        # The archive may lie in a folder that it holds.
        excluded = {os.path.realpath(each) for each in (folder, file)}
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as output:
            with tarfile.open(fileobj=output, mode="w:gz", compresslevel=6) as archive:
                for name, source in sources.items():
                    _add(archive, Path(os.path.realpath(source)), name, excluded, folder)
                names = archive.getnames()
            output.flush()
            os.fsync(output.fileno())
        os.replace(draft, file)
    return names


def require_replaceable(file: Path) -> None:
    """A slip such as `runner backup registry.json` must not cost a file."""
    if not file.exists() or (file.is_file() and not file.stat().st_size):
        return
    with suppress(tarfile.TarError, EOFError, zlib.error, BadGzipFile):
        if file.is_file():
            with tarfile.open(file, "r:gz") as archive:
                if (first := archive.next()) and first.name == _MANIFEST:
                    return
    raise RunnerError(f"{file} exists, and is not a backup; name another file")


def left_out(home: Home, file: Path) -> list[str]:
    """What else lies in the home, in case a job needs it."""
    known = {*FOLDERS, *_FILES, "var"}
    others = (path for path in home.root.iterdir() if path != Path(os.path.realpath(file)))
    return sorted(each.name for each in others if each.name not in known and each.name[0] != ".")


def _take_snapshot(home: Home, folder: Path) -> None:
    """An edit changes the registry and the ledger together, so it waits until we have both."""
    home.prepare()
    if not (lock := try_lock(home, "registry", wait=120)):
        raise RunnerError("an edit of the registry has not ended; no backup was written")
    try:
        manifest = Manifest(_FORMAT, time.time(), __version__)
        with Ledger(home) as ledger:
            ledger.check(whatever_its_size=True)  # A damaged one must not replace a good backup.
            ledger.copy_to(folder / _LEDGER)
        shutil.copy2(home.registry, folder)
        read_document(folder / home.registry.name)  # Nor must a broken registry.
    finally:
        lock.release()
    (folder / _MANIFEST).write_bytes(msgspec.json.encode(manifest))


def _add(archive: tarfile.TarFile, path: Path, name: str, excluded: set[str], spool: str) -> None:
    """Jobs go on meanwhile, so a file may vanish, or change its size while we read it."""
    if str(path) in excluded or path.name == "__pycache__":
        return
    try:
        if path.is_symlink() or path.is_dir():
            archive.addfile(archive.gettarinfo(path, name))
            for child in [] if path.is_symlink() else sorted(path.iterdir()):
                _add(archive, child, f"{name}/{child.name}", excluded, spool)
        elif path.is_file():
            with open(path, "rb") as source, TemporaryFile(dir=spool) as copy:
                shutil.copyfileobj(source, copy)
                entry, status = tarfile.TarInfo(name), os.fstat(source.fileno())
                entry.size, entry.mode, entry.mtime = copy.tell(), status.st_mode, status.st_mtime
                copy.seek(0)
                archive.addfile(entry, copy)
    except FileNotFoundError:
        pass


def unpack(file: Path, folder: Path) -> Manifest:
    """`folder` must be empty."""
    try:
        with tarfile.open(file, "r:gz") as archive:
            members = list(_checked_members(archive))
            for member in sorted(
                members, key=tarfile.TarInfo.issym
            ):  # No file goes through a link.
                _extract(archive, member, folder)
            while archive.fileobj.read(1 << 20):  # gzip verifies its checksum at the end.
                pass
        manifest = msgspec.json.decode((folder / _MANIFEST).read_bytes(), type=Manifest)
    except (*_SPOILT, *_UNUSABLE) as error:
        raise RunnerError(f"{file} is not a whole backup ({error}); nothing was restored") from None
    if manifest.format > _FORMAT:
        raise RunnerError(f"{file} was written by a newer tickrunner ({manifest.written_by})")
    (folder / _MANIFEST).unlink()
    return manifest


def _checked_members(archive: tarfile.TarFile) -> Iterator[tarfile.TarInfo]:
    lacking = set(_FILES[:3])
    for member in archive:
        top, *rest = PurePosixPath(member.name).parts or [""]
        is_file = member.name in _FILES and member.isfile()
        is_in_folder = top in FOLDERS and ".." not in rest and bool(rest or member.isdir())
        if not (is_file or is_in_folder) or member.islnk() or member.isdev():
            raise tarfile.TarError(f'"{member.name}" has no place in a home')
        lacking.discard(member.name)
        yield member
    if lacking:
        raise tarfile.TarError(f"it has no {min(lacking)}")


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, folder: Path) -> None:
    path = folder / member.name
    if not path.parent.resolve().is_relative_to(folder):
        raise tarfile.TarError(f'"{member.name}" leads out of the home')
    path.parent.mkdir(parents=True, exist_ok=True)
    if member.issym():
        path.symlink_to(member.linkname)
    elif member.isdir():
        path.mkdir(exist_ok=True)
        path.chmod(member.mode & 0o777 | 0o700)
    elif source := archive.extractfile(member):
        with open(path, "xb") as target:
            shutil.copyfileobj(source, target)
        path.chmod(member.mode & 0o777)
        os.utime(path, (member.mtime, member.mtime))  # Gates look at the age of files.
