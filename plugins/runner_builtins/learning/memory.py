"""The files under `state/memory/`. They are the only truth, so a hand edit simply counts."""

import fcntl
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import msgspec
import yaml

from runner.api import RunnerError, write_atomically
from runner_builtins.learning.notes import append_line, read_text

LISTS = {"rule": "rules.md", "checklist": "checklists/preflight.md"}
_ITEM = re.compile(
    r"(?m)^[ \t]*(?:[-*+]|\d+[.)]) +(?:\[.\] )?(.+(?:\n[ \t]+(?![-*+] |\d+[.)] )\S.*)*)\n?"
)
_MARK = re.compile(r"<!-- (.+?)(?::.*?)? ?-->")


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

    def __post_init__(self) -> None:
        if not self.last_seen.tzinfo:
            self.last_seen = self.last_seen.astimezone()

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

    def lessons(self, *, skip_broken: bool = False) -> list[Lesson]:
        found = []
        for folder in ("lessons", "decisions", "archive"):
            for file in sorted(self.root.glob(f"{folder}/*.md")):
                with suppress(RunnerError) if skip_broken else nullcontext():
                    found.append(self._read(file))
        return found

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
        return [_parsed(item) for item in _ITEM.finditer(read_text(self.root / LISTS[kind]))]

    def add_entry(self, kind: str, text: str, lesson: Lesson, why: str) -> None:
        if lesson.id not in [key for _, key in self.entries(kind)]:
            box = "[ ] " * (kind == "checklist")
            append_line(self.root / LISTS[kind], f"- {box}{text} <!-- {lesson.id}: {why} -->")

    def reword_entry(self, kind: str, old: str, new: str, lesson: Lesson) -> bool:
        is_untouched = (old, lesson.id) in self.entries(kind)
        if is_untouched:
            self._rewrite(kind, lesson, lambda item: item.replace(old, new, 1))
        return is_untouched

    def remove_entries(self, lesson: Lesson) -> None:
        for kind in LISTS:
            self._rewrite(kind, lesson, lambda _: "")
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

    def _rewrite(self, kind: str, lesson: Lesson, change: Callable[[str], str]) -> None:
        if text := read_text(file := self.root / LISTS[kind]):
            text = _ITEM.sub(
                lambda it: change(it[0]) if _parsed(it)[1] == lesson.id else it[0], text
            )
            write_atomically(file, text.encode())

    def _read(self, file: Path) -> Lesson:
        parts = re.fullmatch(r"---\n(.*?)\n---\n(.*)", text := read_text(file), re.DOTALL)
        written = datetime.fromtimestamp(file.stat().st_mtime).astimezone()
        facts: dict[str, Any] = {"last_seen": written, "vouched": not parts}
        try:
            facts |= yaml.safe_load(parts[1]) if parts else {}
            facts |= {"id": file.stem, "text": (parts[2] if parts else text).strip()}
            lesson = msgspec.convert(facts | {"archived": file.parent.name == "archive"}, Lesson)
        except Exception as error:  # PyYAML lets Python's own errors through.
            cause = " ".join(str(error).split())
            raise RunnerError(f"{file}: its header cannot be read: {cause}") from None
        self._files[lesson.id] = file
        return lesson


def _parsed(item: re.Match[str]) -> tuple[str, str | None]:
    mark = _MARK.search(item[1])
    return " ".join(_MARK.sub("", item[1]).split()), mark[1] if mark else None
