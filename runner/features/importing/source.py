"""What an importer is given, and what it gives back."""

import sys
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from runner.base.errors import RunnerError

MAX_BYTES = 32 << 20


class Source:
    """A file, a folder, or with no `path`, standard input. `notes` are about it as a whole."""

    def __init__(self, path: Path | None, host_zone: str, timezone: str | None = None) -> None:
        self.path = path
        self.host_zone = host_zone
        self.timezone = timezone  # From --timezone: the zone of jobs that name none.
        self.notes: list[str] = []

    def __str__(self) -> str:
        return str(self.path or "standard input")

    def other(self, path: Path) -> "Source":
        other = Source(path, self.host_zone, self.timezone)
        other.notes = self.notes
        return other

    @property
    def is_folder(self) -> bool:
        return bool(self.path and self.path.is_dir())

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.path and self.path.is_file() else len(self.text)

    @cached_property
    def text(self) -> str:
        with open(self.path or sys.stdin.fileno(), "rb", closefd=bool(self.path)) as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise RunnerError(f"{self} is over {MAX_BYTES >> 20} MiB")
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise RunnerError(f"{self}, line {line}: this is not UTF-8; save it as UTF-8") from None
        if "\0" in text:
            raise RunnerError(f"{self} is not UTF-8 text; save it as UTF-8")
        return text.replace("\r\n", "\n").replace("\r", "\n")


class Candidate(msgspec.Struct):
    """One job of a source."""

    source: str  # Its id there, the same at each import.
    name: str
    fields: dict[str, Any] = {}  # As in the registry, but `context_from` holds source ids.
    unmapped: dict[str, Any] = {}
    notes: list[str] = []
    # Topic -> what to decide. The topics "model" and "deliver" are settled by their options.
    needs: dict[str, str] = {}
    files: dict[str, Path] = {}  # A place in the home -> the file to copy there.
    variables: set[str] = set()  # To be set in .env.
    wants_route: bool = False  # It had none, and takes the one that --deliver gives.
    skipped: str | None = None
    rejected: str | None = None

    def need(self, topic: str, decision: str) -> None:
        self.needs[topic] = "; ".join(filter(None, [self.needs.get(topic), decision]))

    @property
    def result(self) -> str:
        if self.skipped or self.rejected:
            return "skipped" if self.skipped else "rejected"
        return "needs_attention" if self.needs else "imported"
