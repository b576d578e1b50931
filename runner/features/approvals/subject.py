"""What a question is about: the words that are shown, and a digest of all that it covers."""

import os
import re
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from runner.engine.attempt import Attempt
from runner.features.approvals.files import digest_of, files_of, state_of
from runner.model.job import LOCAL
from runner.model.run import Result
from runner.plugins.context import under_headings
from runner.secrets import fields_without_secrets, hide_credentials

_WORK_FIELDS = ("script", "args", "interpreter", "command", "collector", "model")
# Characters that can hide or reorder the text around them.
_HIDING = re.compile(r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Subject(NamedTuple):
    text: str
    attachments: dict[str, bytes]
    files: dict[str, str]
    digest: str


def subject_of(attempt: Attempt, result: Result | None) -> Subject:
    paths, inputs = files_of(attempt), attempt.context.inputs
    attachments = result.message.files if result and result.message else {}
    text = _about_output(attempt, result) if result else _about_work(attempt, paths)
    files = {str(path): state_of(str(path)) for path in paths}  # Before they are read.
    # The time of an input is left out, since it may differ from one look to the next.
    shown = [text, result.outcome.output] if result else [each.text for each in inputs]
    covered = [replace(attempt.job, enabled=True), shown, list(map(digest_of, paths))]
    digest = sha256(msgspec.json.encode(covered, order="sorted")).hexdigest()
    return Subject(text, attachments, files, digest)


def _about_work(attempt: Attempt, paths: list[Path]) -> str:
    job, context = attempt.job, attempt.context
    fields = {name: job.fields.get(name) for name in _WORK_FIELDS}
    fields |= {name: getattr(job, name) for name in ("params", "env", "prompt_file", "prompt")}
    if job.executor not in fields:
        fields["executor"] = job.executor
    if context.event and not attempt.run.upstream:
        fields["event"] = context.event
    if job.fields.get("command"):
        names = (os.path.relpath(path, context.home) for path in paths)
        fields["files that an approval covers"] = ", ".join(names) or "none"
    safe = fields_without_secrets(fields, attempt.secrets.redactor)
    lines = [f"{name}: {_as_typed(value)}" for name, value in safe.items() if value]
    return _spelt_out("\n\n".join(["\n".join(lines), under_headings(context.inputs)]).strip())


def _about_output(attempt: Attempt, result: Result) -> str:
    job = attempt.job
    places = [hide_credentials(target) for target in job.deliver if target != LOCAL]
    places += [attempt.context.expand(job.save_to)] if job.save_to else []
    dependants = attempt.context.settings.dependants.get(job.name, ())
    places += [f'the job "{name}"' for name in dependants]
    message, lines = result.message, [f"It goes to {', '.join(places) or 'the ledger only'}."]
    for name, content in message.files.items() if message else ():
        lines.append(f"It attaches {name} ({len(content):,} bytes).")
    # A message is tidied, while a file and a dependant get the output as it is.
    is_only_sent = message and not (job.save_to or dependants)
    text = message.content.text if message and is_only_sent else result.outcome.output
    return _spelt_out("\n".join([*lines, "", text]))


def _spelt_out(text: str) -> str:
    return _HIDING.sub(lambda found: ascii(found[0])[1:-1], text)


def _as_typed(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
