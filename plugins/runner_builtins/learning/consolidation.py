"""From notes to lessons, from lessons to rules, and from stale lessons to the archive."""

import re
from collections import Counter
from copy import copy
from datetime import datetime

from runner.api import write_atomically
from runner_builtins.learning.likeness import keywords, say_the_same
from runner_builtins.learning.memory import LISTS, Lesson, Memory
from runner_builtins.learning.notes import Note, all_notes, one_line
from runner_builtins.learning.retrieval import retrievals

RULE_SOURCES = 3
_SHORT = 120
_SEVERITIES = ("low", "normal", "high")
_HALF_LIFE_DAYS, _STALE_BELOW = 7, 0.5


def consolidate(memory: Memory, now: datetime) -> list[str]:
    """Returns what changed, in words."""
    with memory.locked():
        lessons, changes = memory.lessons(), []
        # So that a lesson that was edited or deleted by hand is not made again from its notes.
        merged_into = memory.record("merged.json")
        notes = {note.id: note for note in all_notes(memory.root)}
        for note in (each for each in notes.values() if each.id not in merged_into):
            earlier = [(merged_into[key], notes[key].text) for key in merged_into if key in notes]
            lesson = _lesson_for(note, lessons, earlier)
            if not lesson:
                lesson = Lesson(note.id, note.text, datetime.fromisoformat(note.at), note.kind)
                lessons.append(lesson)
            before = copy(lesson)
            _merge(lesson, note)
            changes += _carry_over_wording(memory, before, lesson)
            memory.save(lesson)
            merged_into[note.id] = lesson.id
        for lesson in lessons:
            changes += _promote_if_due(memory, lesson, now)
        memory.keep("merged.json", merged_into)
    return changes


def _lesson_for(note: Note, lessons: list[Lesson], earlier: list[tuple[str, str]]) -> Lesson | None:
    """`earlier` has the wordings that were merged before, each with its lesson's id."""

    def may_join(lesson: Lesson) -> bool:
        if (lesson.kind == "decision") != (note.kind == "decision"):
            return False
        # Two orders that differ in a word may both be meant.
        are_orders = note.kind == "decision" or (note.remember and lesson.remember)
        return not are_orders or keywords(note.text) == keywords(lesson.text)

    by_id = {each.id: each for each in lessons if may_join(each)}
    wordings = [(each.id, each.text) for each in lessons] + earlier
    wordings.sort(key=lambda wording: keywords(wording[1]) != keywords(note.text))
    alike = (key for key, text in wordings if key in by_id and say_the_same(text, note.text))
    return by_id.get(next(alike, ""))


def _carry_over_wording(memory: Memory, before: Lesson, lesson: Lesson) -> list[str]:
    if before.in_full == lesson.in_full or not (before.promoted or before.kind == "decision"):
        return []
    changes = [f"Reworded {lesson.id}: {lesson.in_full}"]
    for kind in lesson.promoted.keys() & LISTS:
        if not memory.reword_entry(kind, _entry(before, kind), _entry(lesson, kind), lesson):
            changes.append(f"Its line in {LISTS[kind]} was edited by hand, and is left as it is.")
    return changes


def _entry(lesson: Lesson, kind: str) -> str:
    return one_line(lesson.in_full if kind == "rule" else lesson.prevention or lesson.text)


def _merge(lesson: Lesson, note: Note) -> None:
    sources = lesson.guesses if note.guess else lesson.sources
    sources += [note.source] * (note.source not in sources)
    lesson.jobs += [note.job] if note.job and note.job not in lesson.jobs else []
    lesson.last_seen = max(lesson.last_seen, datetime.fromisoformat(note.at).astimezone())
    lesson.archived = False
    if not note.guess:
        if note.prevention and (
            note.origin == "person" or not (lesson.prevention or lesson.vouched)
        ):
            lesson.prevention = note.prevention
        lesson.severity = max(lesson.severity, note.severity, key=_SEVERITIES.index)
    if note.origin == "person" and not lesson.vouched:
        # A person's word must not lend its weight to a model's wording.
        lesson.text, lesson.prevention, lesson.vouched = note.text, note.prevention, True
    elif note.origin == "person" and (
        note.remember or keywords(note.text) == keywords(lesson.text)
    ):
        lesson.text = note.text  # A changed mind: another number, say.
    lesson.remember |= note.remember


def _promote_if_due(memory: Memory, lesson: Lesson, now: datetime) -> list[str]:
    if lesson.demoted or lesson.archived:
        return []
    if "rule" in lesson.promoted and lesson.id not in [each for _, each in memory.entries("rule")]:
        demote(memory, lesson)
        return [f"{lesson.id} is demoted, since it was taken out of rules.md"]
    due = {kind: why for kind, why in _earned(lesson).items() if kind not in lesson.promoted}
    for kind, why in due.items():
        promote(memory, lesson, kind, why, now)
    return [f"New {kind} ({why}): {lesson.text}" for kind, why in due.items()]


def _earned(lesson: Lesson) -> dict[str, str]:
    earned, sources, steps = {}, len(lesson.sources), _steps(lesson)
    if lesson.remember:
        earned["rule"] = 'a person said "remember this"'
    elif sources >= RULE_SOURCES:
        earned["rule"] = f"seen in {sources} separate sources"
    elif sources and lesson.severity == "high" and len(lesson.prevention.split()) >= 3:
        earned["rule"] = "high severity, with a clear prevention"
    is_general = (lesson.vouched or len(lesson.jobs) > 1) and "/" not in lesson.prevention
    if (
        (earned or sources > 1)
        and is_general
        and len(steps) == 1
        and len(lesson.prevention) <= _SHORT
    ):
        earned["checklist"] = "its prevention is short and general"
    if sources > 1 and len(steps) > 1:
        earned["playbook"] = f"it recurs, and takes {len(steps)} steps"
    return earned


def _steps(lesson: Lesson) -> list[str]:
    steps = re.split(r"(?:^|\s)\d[.)]\s|;\s|,? then\s", lesson.prevention)
    return [step.strip() for step in steps if step.strip()]


def promote(memory: Memory, lesson: Lesson, kind: str, why: str, now: datetime) -> None:
    if kind == "playbook":
        steps = "".join(f"{number}. {step}\n" for number, step in enumerate(_steps(lesson), 1))
        if not memory.playbook(lesson).exists():
            write_atomically(memory.playbook(lesson), f"# {lesson.text}\n\n{steps}".encode())
    else:
        memory.add_entry(kind, _entry(lesson, kind), lesson, why)
    lesson.promoted[kind], lesson.demoted, lesson.archived = why, False, False
    lesson.rule_since = now if kind == "rule" else lesson.rule_since
    memory.save(lesson)


def demote(memory: Memory, lesson: Lesson) -> None:
    memory.remove_entries(lesson)
    lesson.promoted, lesson.demoted, lesson.rule_since = {}, True, None
    memory.save(lesson)


def score(memory: Memory, now: datetime) -> list[str]:
    with memory.locked():
        uses = Counter(each for record in retrievals(memory) for each in record["lessons"])
        changes = []
        for lesson in (each for each in memory.lessons() if not each.archived):
            days = max(0, (now.timestamp() - lesson.last_seen.timestamp()) // 86400)
            weight = (
                max(len(lesson.sources), 1)
                + (lesson.severity == "high")
                + min(uses[lesson.id], 5) / 10
            )
            new = round(weight * 0.5 ** (days / _HALF_LIFE_DAYS), 2)
            lesson.archived = (
                new < _STALE_BELOW and not lesson.promoted and lesson.kind != "decision"
            )
            if lesson.archived or new != lesson.score:
                lesson.score = new
                memory.save(lesson)
            changes += [f"Archived: {lesson.text}"] * lesson.archived
    return changes
