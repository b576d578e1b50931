"""Telling a SQLite file from text."""

from runner.api import Source

_SQLITE = b"SQLite format 3"


def is_database(source: Source) -> bool:
    if not (source.path and source.path.is_file()):
        return False
    with open(source.path, "rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE
