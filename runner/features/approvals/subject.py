"""What a question is about: the words that are shown, and the files that an approval covers."""

import os
import shlex
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from runner import idle
from runner.engine.attempt import Attempt
from runner.model.job import LOCAL
from runner.model.run import Result
from runner.plugins.context import under_headings
from runner.secrets import fields_without_secrets, hide_credentials

_WORK_FIELDS = ("script", "args", "interpreter", "command", "collector", "model")
_SCRIPT_SUFFIXES = (".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".rb", ".pl", ".php")


class Subject(NamedTuple):
    text: str
    attachments: dict[str, bytes]
    files: dict[str, str]
    digest: str


def subject_of(attempt: Attempt, result: Result | None) -> Subject:
    text = _about_output(attempt, result) if result else _about_work(attempt)
    paths = _files_of(attempt)
    files = {str(path): state_of(str(path)) for path in paths}  # Before they are read.
    # Not the text itself, in which the time of an input may differ from one look to the next.
    shown = result.outcome.output if result else [each.text for each in attempt.context.inputs]
    covered = [replace(attempt.job, enabled=True), shown, list(map(_digest_of, paths))]
    digest = sha256(msgspec.json.encode(covered, order="sorted")).hexdigest()
    return Subject(text, result.message.files if result and result.message else {}, files, digest)


def state_of(path: str) -> str:
    return str(idle.identity(path))


def _about_work(attempt: Attempt) -> str:
    job, context = attempt.job, attempt.context
    fields = {name: job.fields.get(name) for name in _WORK_FIELDS}
    fields |= {name: getattr(job, name) for name in ("params", "env", "prompt_file", "prompt")}
    if job.executor not in fields:
        fields["executor"] = job.executor
    if context.event and not attempt.run.upstream:
        fields["event"] = context.event
    safe = fields_without_secrets(fields, attempt.secrets.redactor)
    lines = [f"{name}: {_as_typed(value)}" for name, value in safe.items() if value]
    return "\n\n".join(["\n".join(lines), under_headings(context.inputs)]).strip()


def _about_output(attempt: Attempt, result: Result) -> str:
    job = attempt.job
    places = [hide_credentials(target) for target in job.deliver if target != LOCAL]
    places += [attempt.context.expand(job.save_to)] if job.save_to else []
    dependants = attempt.context.settings.dependants.get(job.name, ())
    places += [f'the job "{name}"' for name in dependants]
    text = result.message.content.text if result.message else result.outcome.output
    return f"It goes to {', '.join(places) or 'the ledger only'}.\n\n{text}"


def _as_typed(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _files_of(attempt: Attempt) -> list[Path]:
    """The script and the prompt, the scripts that a command names, or the drop-in plugins."""
    job, context = attempt.job, attempt.context
    paths = []
    for folder, name in (("scripts", job.fields.get("script")), ("prompts", job.prompt_file)):
        paths += [context.path(f"{folder}/{name}"), context.path(name)] if name else []
    for word in _words_of(job.fields.get("command") or []):
        path = context.path(word) if word.startswith("~") else context.workdir / word
        with suppress(OSError, ValueError):  # Any word is tried, however long.
            if path.is_file() and (path.suffix in _SCRIPT_SUFFIXES or os.access(path, os.X_OK)):
                paths.append(path)
    if job.executor not in ("", "script", "command"):
        paths += sorted(attempt.runtime.home.plugins.glob("*.py"))
    return paths


def _words_of(command: str | list[str]) -> list[str]:
    if not isinstance(command, str):
        return command
    try:
        return list(shlex.shlex(command, posix=True, punctuation_chars=True))
    except ValueError:
        return command.split()


def _digest_of(path: Path) -> str | None:
    with suppress(OSError):
        if path.is_file():
            with open(path, "rb") as file:
                return file_digest(file, "sha256").hexdigest()
    return None
