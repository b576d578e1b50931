"""The files under `state/memory/`. They are the only truth, so a hand edit simply counts."""

import fcntl
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import msgspec
import yaml

from runner.api import RunnerError, write_atomically
from runner_builtins.learning.notes import append_line, read_text

LISTS = {"rule": "rules.md", "checklist": "checklists/preflight.md"}
_ENTRY = re.compile(r"\s*[-*] (?:\[.\] )?(.+?)(?: <!-- (\w+)\b.*-->)?\s*")


class Lesson(msgspec.Struct, omit_defaults=True):
    id: str
    text: str
    last_seen: datetime
    kind: str = "lesson"
    prevention: str = ""
    severity: Literal["low", "normal", "high"] = "normal"
    sources: list[str] = []
    guesses: list[str] = []  # Sources that were unsure, and count for nothing.
    jobs: list[str] = []
    vouched: bool = False  # A person noted it.
    remember: bool = False
    promoted: dict[str, str] = {}  # To what, and why.
    rule_since: datetime | None = None
    demoted: bool = False
    archived: bool = False
    score: float | None = None

    @property
    def in_full(self) -> str:
        return (
            f"{self.text.rstrip('.')}. To prevent it: {self.prevention}"
            if self.prevention
            else self.text
        )


class Memory:
    def __init__(self, home: Path) -> None:
        self.root = home / "state/memory"
        self._files: dict[str, Path] = {}

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.root.mkdir(parents=True, exist_ok=True)
        with open(self.root / ".lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def lessons(self) -> list[Lesson]:
        folders = ("lessons", "decisions", "archive")
        return [
            self._read(file) for name in folders for file in sorted(self.root.glob(f"{name}/*.md"))
        ]

    def lesson(self, lesson_id: str) -> Lesson:
        if found := [each for each in self.lessons() if each.id == lesson_id]:
            return found[0]
        raise RunnerError(f"there is no lesson {lesson_id}; see `runner lessons list`")

    def save(self, lesson: Lesson) -> None:
        folder = (
            "archive"
            if lesson.archived
            else "decisions"
            if lesson.kind == "decision"
            else "lessons"
        )
        facts = {
            k: v for k, v in msgspec.to_builtins(lesson).items() if k not in ("text", "archived")
        }
        header = yaml.safe_dump(facts, allow_unicode=True, sort_keys=False)
        file, before = self.root / folder / f"{lesson.id}.md", self._files.get(lesson.id)
        write_atomically(file, f"---\n{header}---\n{lesson.text}\n".encode(errors="replace"))
        if before and before != file:
            before.unlink()
        self._files[lesson.id] = file

    def entries(self, kind: str) -> list[tuple[str, str | None]]:
        """The text of each rule or checklist item, and its lesson's id if it came from one."""
        found = map(_ENTRY.fullmatch, read_text(self.root / LISTS[kind]).split("\n"))
        return [(entry[1], entry[2]) for entry in found if entry]

    def add_entry(self, kind: str, text: str, lesson: Lesson, why: str) -> None:
        if lesson.id not in [key for _, key in self.entries(kind)]:
            box = "[ ] " * (kind == "checklist")
            append_line(self.root / LISTS[kind], f"- {box}{text} <!-- {lesson.id}: {why} -->")

    def remove_entries(self, lesson: Lesson) -> None:
        for file in filter(Path.exists, (self.root / name for name in LISTS.values())):
            kept = [line for line in read_text(file).split("\n") if f"<!-- {lesson.id}" not in line]
            write_atomically(file, "\n".join(kept).encode())
        self.playbook(lesson).unlink(missing_ok=True)

    def playbook(self, lesson: Lesson) -> Path:
        return self.root / f"playbooks/{lesson.id}.md"

    def record(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads(read_text(self.root / name) or "{}"))
        except ValueError as error:
            raise RunnerError(f"{self.root / name}: {error}") from None

    def keep(self, name: str, record: dict[str, Any]) -> None:
        write_atomically(self.root / name, json.dumps(record, indent=1).encode() + b"\n")

    def _read(self, file: Path) -> Lesson:
        parts = re.fullmatch(r"---\n(.*?)\n---\n(.*)", text := read_text(file), re.DOTALL)
        written = datetime.fromtimestamp(file.stat().st_mtime).astimezone()
        facts: dict[str, Any] = {"last_seen": written, "vouched": not parts}
        try:
            facts |= yaml.safe_load(parts[1]) if parts else {}
            facts |= {"id": file.stem, "text": (parts[2] if parts else text).strip()}
            lesson = msgspec.convert(facts | {"archived": file.parent.name == "archive"}, Lesson)
        except (yaml.YAMLError, ValueError, TypeError) as error:
            raise RunnerError(f"{file}: {' '.join(str(error).split())}") from None
        self._files[lesson.id] = file
        return lesson
