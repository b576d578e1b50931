"""`runner lessons`."""

import json
import os
from datetime import datetime
from typing import Any

import click
import msgspec

from runner.api import Operator, RunnerError
from runner_builtins.learning import capture, consolidation, notes, reach, retrieval
from runner_builtins.learning.memory import Lesson, Memory
from runner_builtins.learning.runs import is_rehearsing
from runner_builtins.learning.stats import stats

lessons = click.Group("lessons", help="Note, consolidate and look up what jobs have learnt.")
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _now() -> datetime:
    """In a job, its slot, so that a late or rehearsed pass is dated as its run is."""
    slot = os.environ.get("RUNNER_SLOT")
    return (
        datetime.fromisoformat(slot) if slot else datetime.now().astimezone().replace(microsecond=0)
    )


def _report(as_json: bool, value: Any, lines: list[str]) -> None:
    if as_json or lines:
        shown = "\n".join(map(notes.one_line, lines))
        click.echo(json.dumps(msgspec.to_builtins(value), indent=2) if as_json else shown)


def _advise(operator: Operator, as_json: bool = False) -> None:
    for line in reach.advice(operator):
        click.echo(line, err=as_json)


def _require_a_person() -> None:
    if "RUNNER_RUN_ID" in os.environ:
        raise RunnerError("this is for a person to decide, not for a job")


@lessons.command()
@click.argument("text")
@click.option("--source", metavar="ID", help="Where it was seen. Separate sources count.")
@click.option(
    "--kind",
    type=click.Choice(["lesson", "correction", "decision"]),
    default="lesson",
    help="What sort of note it is.",
)
@click.option("--prevention", default="", help="What to do instead.")
@click.option(
    "--severity",
    type=click.Choice(["low", "normal", "high"]),
    default="normal",
    help="A high one with a prevention becomes a rule.",
)
@click.option("--remember", is_flag=True, help='As "remember this" in the text: make it a rule.')
@_json
@click.pass_obj
def add(
    operator: Operator,
    /,
    text: str,
    source: str | None,
    prevention: str,
    as_json: bool,
    **facts: Any,
) -> None:
    """Note a lesson."""
    if not notes.one_line(text) or max(len(text), len(prevention)) > notes.MAX_LENGTH:
        raise RunnerError(f"a lesson takes 1 to {notes.MAX_LENGTH} characters; nothing was noted")
    memory, now, run = Memory(operator.home), _now(), os.environ.get("RUNNER_RUN_ID")
    if run and (
        "RUNNER_REPLAY" in os.environ or (run.isdecimal() and is_rehearsing(operator, int(run)))
    ):
        _report(as_json, {"new": False}, ["Not noted, since this run is a rehearsal."])
        return
    # Called from a job, perhaps by a model's shell, it is one run's word and no person's.
    facts |= {"source": f"run {run}", "origin": "model"} if run else {"origin": "person"}
    facts = {
        "source": source or f"notes of {now.date()}",
        "job": os.environ.get("RUNNER_JOB"),
    } | facts
    note = notes.Note(
        operator.redact(text), at=now.isoformat(), prevention=operator.redact(prevention), **facts
    )
    with memory.locked():
        is_new = bool(notes.add(memory.root, [note]))
    said = "Noted. It takes effect at the next `runner lessons consolidate`."
    _report(as_json, {"new": is_new}, [said if is_new else "That source has said so already."])
    if not run:
        _advise(operator, as_json)


@lessons.command()
@click.option("--folder", help="Of .md, .txt and .jsonl files. Default: state/conversations.")
@_json
@click.pass_obj
def scan(operator: Operator, folder: str | None, as_json: bool) -> None:
    """Look for lessons in new transcripts and conversations."""
    conversations = operator.home / os.path.expanduser(folder or "state/conversations")
    if folder and not conversations.is_dir():
        raise RunnerError(f"{conversations} is not a folder")
    found = capture.scan(Memory(operator.home), operator, conversations, _now(), operator.redact)
    _report(as_json, found, [f"New notes: {found['new_lessons']}"] * bool(found["new_lessons"]))


@lessons.command()
@_json
@click.pass_obj
def consolidate(operator: Operator, as_json: bool) -> None:
    """Merge new notes into lessons, and promote those that have earned it."""
    memory = Memory(operator.home)
    before = _persons_rules(memory)
    changes = consolidation.consolidate(memory, _now())
    _report(as_json, {"changes": changes}, changes)
    if changes and _persons_rules(memory) - before:
        _advise(operator, as_json)


def _persons_rules(memory: Memory) -> set[str]:
    return {each.id for each in memory.lessons() if each.vouched and "rule" in each.promoted}


@lessons.command()
@_json
@click.pass_obj
def score(operator: Operator, as_json: bool) -> None:
    """Score the lessons, and archive the stale."""
    changes = consolidation.score(Memory(operator.home), _now())
    _report(as_json, {"changes": changes}, changes)


@lessons.command()
@click.argument("lesson_id", metavar="ID")
@click.option(
    "--to",
    type=click.Choice(["rule", "checklist", "playbook"]),
    default="rule",
    help="What it becomes.",
)
@click.pass_obj
def promote(operator: Operator, lesson_id: str, to: str) -> None:
    """Promote a lesson, whatever the criteria say."""
    _require_a_person()
    with (memory := Memory(operator.home)).locked():
        lesson = msgspec.structs.replace(memory.lesson(lesson_id), vouched=True)
        consolidation.promote(memory, lesson, to, "promoted by hand", _now())
    _advise(operator)


@lessons.command()
@click.argument("lesson_id", metavar="ID")
@click.pass_obj
def demote(operator: Operator, lesson_id: str) -> None:
    """Take a lesson out of the rules and the prompts, until you promote it."""
    _require_a_person()
    with (memory := Memory(operator.home)).locked():
        consolidation.demote(memory, memory.lesson(lesson_id))


@lessons.command("list")
@_json
@click.pass_obj
def list_lessons(operator: Operator, as_json: bool) -> None:
    """List the lessons."""
    _show(Memory(operator.home).lessons(), as_json)


@lessons.command()
@click.argument("words", nargs=-1, required=True)
@_json
@click.pass_obj
def search(operator: Operator, words: tuple[str, ...], as_json: bool) -> None:
    """Find lessons, best first."""
    _show(retrieval.search(Memory(operator.home).lessons(), " ".join(words)), as_json)


def _show(found: list[Lesson], as_json: bool) -> None:
    def standing(each: Lesson) -> str:
        return (
            "archived"
            if each.archived
            else "demoted"
            if each.demoted
            else "+".join(each.promoted) or each.kind
        )

    lines = [f"{each.id} [{standing(each)}] {each.in_full}" for each in found]
    _report(as_json, list(map(msgspec.structs.asdict, found)), lines or ["No lessons."])


@lessons.command("stats")
@_json
@click.pass_obj
def show_stats(operator: Operator, as_json: bool) -> None:
    """Compare runs before and after each rule."""
    found, lines = stats(Memory(operator.home), operator), []
    for rule in found["rules"]:
        lines.append(f"Rule {rule['id']}, retrieved {rule['retrieved']} times: {rule['text']}")
        for period in ("before", "after"):
            measures = (
                f"{key.replace('_', ' ')} {value}"
                for key, value in rule[period].items()
                if value is not None
            )
            lines.append(f"- {period}: {', '.join(measures)}")
    lines.append(f"Lessons were retrieved {sum(found['retrieved'].values())} times.")
    lines.append(
        f"Tool-call or meta text leaked into {len(found['leaked_in_runs'])} "
        f"of {found['replies']} replies."
    )
    _report(as_json, found, lines)
