"""Finding lessons in runs and conversations, by plain patterns."""

import codecs
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from runner.api import Operator
from runner_builtins.learning import notes, reach, statements
from runner_builtins.learning.likeness import keywords
from runner_builtins.learning.memory import Memory
from runner_builtins.learning.notes import Note
from runner_builtins.learning.runs import FAILURES, is_rehearsal, real_runs

_FAILED_TOOL = re.compile(r"^── (\w+) failed\n(.+)", re.MULTILINE)
_MODEL_REPLY = re.compile(r"^── \S+, [\d,]+ tokens in.*\n((?:(?!── ).*\n)*)", re.MULTILINE)
_SUFFIXES = (".md", ".markdown", ".txt", ".jsonl")
# Raise this when the patterns find more, so that files which were scanned before are read again.
_PATTERNS = 2


def after_success(operator: Operator, run: dict[str, Any]) -> Iterator[Note]:
    """The failure that a successful run has just ended."""
    earlier = real_runs(operator, run["job"], ("ok", *FAILURES), limit=2)[1:]
    if run["attempt"] > 1:
        lines = operator.run(run["id"], attempt=run["attempt"] - 1)["stderr"].strip().splitlines()
        failure, sequel, cause = run, "a retry worked", "".join(lines[-1:])
    elif earlier and earlier[0]["status"] in FAILURES:
        failure, sequel, cause = earlier[0], "later worked", earlier[0]["reason"]
    else:
        return
    if keywords(cause):  # A bare exit code teaches nothing.
        text = f'"{run["job"]}" failed, and {sequel}: {cause[:250]}'
        yield Note(text, f"run {failure['id']}", "run", run["finished_at"], job=run["job"])


def scan(
    memory: Memory, operator: Operator, folder: Path, now: datetime, redact: Callable[[str], str]
) -> dict[str, Any]:
    """Returns the new checkpoint."""
    with memory.locked():
        before = memory.record("checkpoint.json")
        runs = operator.history(after_id=before.get("last_run", 0))[::-1]
        live = [
            run["id"] for run in runs if run["status"] in ("queued", "running") and run["usage"]
        ]
        ended = [
            run for run in runs if run["usage"] and run["id"] not in live and not is_rehearsal(run)
        ]
        sizes = {
            str(file.relative_to(folder)): [file.stat().st_size, file.stat().st_mtime_ns, _PATTERNS]
            for file in sorted(folder.rglob("*"))
            if file.suffix.lower() in _SUFFIXES and file.is_file()
        }
        changed = [name for name in sizes if sizes[name] != before.get("files", {}).get(name)]
        clean_rooms = reach.clean_rooms(operator) if ended else set()
        read = (operator.run(run["id"]) for run in ended if run["job"] not in clean_rooms)
        found = [note for run in read for note in _in_transcript(run)]
        for name in changed:
            text = redact(_text_of(folder / name))
            found += _in_conversation(name, text, now.isoformat())
        new = notes.add(memory.root, found)

        counted = set(before.get("runs_ahead", ()))
        new_sources = len({run["id"] for run in ended} - counted) + len(
            sizes.keys() - before.get("files", {}).keys()
        )
        if not (new or new_sources or changed):
            return before | {"new_sources": 0, "new_lessons": 0}
        waiting = [run["id"] for run in runs if run["status"] in ("queued", "running")]
        last_run = (
            min(waiting) - 1
            if waiting
            else max([before.get("last_run", 0), *(run["id"] for run in runs)])
        )
        checkpoint = {
            "last_processed": now.isoformat(),
            "new_sources": new_sources,
            "total_sources": before.get("total_sources", 0) + new_sources,
            "new_lessons": len(new),
            "total_lessons": before.get("total_lessons", 0) + len(new),
            "last_run": last_run,
            "runs_ahead": [run["id"] for run in ended if run["id"] > last_run],
            "files": sizes,
        }
        memory.keep("checkpoint.json", checkpoint)
    return checkpoint


def _text_of(file: Path) -> str:
    data = file.read_bytes()
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")


def _in_transcript(run: dict[str, Any]) -> Iterator[Note]:
    """Only what the model said, and tools' errors: not the prompt, nor a page that was fetched."""
    source, at = f"run {run['id']}", run["finished_at"]
    for tool, error in _FAILED_TOOL.findall(run["stderr"]):
        yield Note(f"The tool {tool} failed: {error[:250]}", source, "run", at, job=run["job"])
    for reply in _MODEL_REPLY.findall(run["stderr"]):
        for kind, text in statements.labelled(reply):
            yield Note(text, source, "model", at, kind, run["job"])


def _in_conversation(name: str, text: str, at: str) -> Iterator[Note]:
    """Only JSON lines say for sure who spoke: in plain text, a model's reply can write "User:"."""
    if not name.lower().endswith(".jsonl"):
        yield from (Note(said, name, "file", at, kind) for kind, said in statements.in_notes(text))
        return
    for line in text.split("\n"):
        role = turn = ""
        with suppress(ValueError, LookupError, TypeError):
            entry = json.loads(line)
            role, turn = str(entry["role"]), _words_in(entry["content"])
        if role == "user":
            for kind, said in statements.in_users_turn(turn):
                yield Note(said, name, "person", at, kind)
        elif role != "tool":
            for kind, said in statements.labelled(turn):
                yield Note(said, name, "file", at, kind)


def _words_in(content: Any) -> str:
    """Tools' results travel in a user's turn too, and are nobody's word."""
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content if block["type"] == "text")
