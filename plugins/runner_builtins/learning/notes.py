"""Raw notes: one line each, in a file for each day. They are only ever added to."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import Literal

import msgspec

from runner.api import RunnerError

MAX_LENGTH = 600
# As a request, and not as in "I can never remember this command".
ASKS = re.compile(
    r"(?i)(?:^|[.!?:;,]\s*|\b(?:please|and|so|always)\s+)[*_]{0,3}remember this"
    r"(?: (?:rule|please|for (?:next time|later|the future)))?\s*(?:[^\w\s?]|_|$)"
)
_LINE = re.compile(r"- (.*?)(?: <!-- (\{.*\}) -->)?\s*")


class Note(msgspec.Struct, omit_defaults=True):
    text: str
    source: str
    origin: Literal["person", "model", "run", "file"]  # Set by code, never by the text.
    at: str
    kind: Literal["lesson", "correction", "decision"] = "lesson"
    job: str | None = None
    prevention: str = ""
    severity: Literal["low", "normal", "high"] = "normal"
    guess: bool = False
    remember: bool = False

    def __post_init__(self) -> None:
        self.text, self.prevention = map(one_line, (self.text, self.prevention))
        asks = self.remember or ASKS.search(self.text)
        self.remember = bool(asks) and self.origin == "person"

    @property
    def id(self) -> str:
        said = self.source, self.text, self.prevention, self.severity, str(self.remember)
        return sha256("\0".join(said).encode(errors="replace")).hexdigest()[:8]


def one_line(text: str) -> str:
    """Without line breaks or comment marks, so that no text can forge a second note."""
    return " ".join(re.sub(r"<!-+|-+>|[\x00-\x1f]", " ", text).split())[:MAX_LENGTH]


def read_text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig") if file.exists() else ""
    except UnicodeDecodeError:
        raise RunnerError(f"{file} is not UTF-8; save it as UTF-8") from None


def append_line(file: Path, line: str) -> None:
    before = read_text(file)
    file.parent.mkdir(parents=True, exist_ok=True)
    with open(file, "a", encoding="utf-8", errors="replace") as opened:
        opened.write("\n" * (before[-1:] not in ("", "\n")) + f"{line}\n")


def all_notes(root: Path) -> Iterator[Note]:
    for file in sorted(root.glob("notes/????-??-??.md")):
        for number, line in enumerate(read_text(file).split("\n"), 1):
            if found := _LINE.fullmatch(line):
                by_hand = {
                    "source": f"notes of {file.stem}",
                    "origin": "person",
                    "at": f"{file.stem}T00:00Z",
                }
                try:
                    facts = json.loads(found[2]) if found[2] else by_hand
                    note = msgspec.convert(facts | {"text": found[1]}, Note)
                    datetime.fromisoformat(note.at)
                except ValueError as error:
                    raise RunnerError(f"{file}, line {number}: {error}") from None
                yield note


def add(root: Path, notes: list[Note]) -> list[Note]:
    """Returns those that were new. The memory's lock must be held."""
    known, new = {note.id for note in all_notes(root)}, []
    for note in notes:
        if note.text and note.id not in known:
            known.add(note.id)
            facts = {
                key: value for key, value in msgspec.to_builtins(note).items() if key != "text"
            }
            written = json.dumps(facts).replace(">", "\\u003e").replace("<", "\\u003c")
            append_line(root / f"notes/{note.at[:10]}.md", f"- {note.text} <!-- {written} -->")
            new.append(note)
    return new
