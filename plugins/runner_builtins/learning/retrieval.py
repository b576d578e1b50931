"""Finding the rules and lessons that bear on a task."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import Any

from runner_builtins.learning.likeness import keywords
from runner_builtins.learning.memory import Lesson, Memory
from runner_builtins.learning.notes import append_line, read_text

MAX_LESSONS, MAX_CHARACTERS = 5, 3000


def search(lessons: list[Lesson], query: str, least_shared: int = 1) -> list[Lesson]:
    """Best first. The index is built anew each time, so it cannot disagree with the files."""
    wanted, words = keywords(query), [keywords(each.in_full) for each in lessons]
    if not wanted:
        return []
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE lessons USING fts5(words)")
        db.executemany(
            "INSERT INTO lessons (rowid, words) VALUES (?, ?)", enumerate(map(" ".join, words))
        )
        match = " OR ".join(f'"{word}"' for word in sorted(wanted))
        ranked = db.execute("SELECT rowid FROM lessons(?) ORDER BY rank", (match,)).fetchall()
    return [lessons[at] for (at,) in ranked if len(wanted & words[at]) >= least_shared]


def briefing(
    memory: Memory, job: str, task: str, former_names: Callable[[], list[str]] = list
) -> tuple[str, list[str]]:
    """The text for a prompt, and the ids of the lessons in it."""
    # The daily pass reports a broken file. It must not stop jobs that have nothing to do with it.
    readable = memory.lessons(skip_broken=True)
    lessons = [each for each in readable if not (each.archived or each.demoted)]
    # One shared word is often chance.
    found = search(lessons, f"{job} {task}", least_shared=2)
    # Asking for them reads the registry, so it is done only if it can matter.
    names = {job, *(former_names() if any({*each.jobs} - {job} for each in lessons) else ())}
    own = [each for each in lessons if names & {*each.jobs}]
    own.sort(key=lambda each: each not in found)
    relevant = {each.id: each for each in own + found}
    # What a person wrote or vouched for is for every job; what jobs learnt, only where it bears.
    narrow = {each.id for each in lessons if not each.vouched and each.id not in relevant}
    lines = [("Rule", text, key) for text, key in memory.entries("rule") if key not in narrow]
    lines.sort(key=lambda line: line[2] not in relevant)
    lines += [("Check first", text, key) for text, key in memory.entries("checklist")]
    standing = len(lines)
    for lesson in [each for each in relevant.values() if each.sources or each.vouched][
        :MAX_LESSONS
    ]:
        if playbook := read_text(memory.playbook(lesson)):
            lines.append(("Playbook", " ".join(playbook.lstrip("# ").split()), lesson.id))
        elif "rule" not in lesson.promoted:
            lines.append((lesson.kind.capitalize(), lesson.in_full, lesson.id))

    entries = [f"- {label}{f' {key}' if key else ''}: {line}\n" for label, line, key in lines]
    reserved = min(len("".join(entries[standing:])), MAX_CHARACTERS // 3)
    text, used, left_out = "", [], 0
    for place, (entry, (_, _, key)) in enumerate(zip(entries, lines, strict=True)):
        if len(text + entry) > MAX_CHARACTERS - reserved * (place < standing):
            left_out += 1
            continue
        text += entry
        used += [key] if key and key not in used else []
    return (text + f"({left_out} more did not fit.)" * bool(left_out)).rstrip(), used


def note_retrieval(memory: Memory, month: str, run: int, job: str, lessons: list[str]) -> None:
    record = json.dumps({"run": run, "job": job, "lessons": lessons})
    with memory.locked():
        append_line(memory.root / f"retrievals/{month}.jsonl", record)


def retrievals(memory: Memory) -> Iterator[dict[str, Any]]:
    for file in sorted(memory.root.glob("retrievals/*.jsonl")):
        for line in read_text(file).splitlines():
            with suppress(ValueError):  # A line that a crash cut short.
                yield json.loads(line)
