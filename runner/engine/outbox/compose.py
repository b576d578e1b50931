"""From a job's output to its message: the template, and the files that `MEDIA:` lines attach."""

import os
import re
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from runner.base.errors import explain
from runner.base.home import Home
from runner.base.placeholders import expand
from runner.base.text import without_terminal_codes
from runner.model.job import Job
from runner.model.message import Content, NewMessage
from runner.secrets import Redactor

MAX_FILES = 10
MAX_FILE_BYTES = 10 << 20  # The smallest of the chat services' limits.
_MEDIA_LINE = re.compile(r"^[ \t]*MEDIA:[ \t]*(\S.*)\n?", re.MULTILINE)


def message_for(
    home: Home,
    job: Job,
    slot: datetime,
    output: str,
    default_format: str,
    folders: list[Path],
    redactor: Redactor,
    unsaved: Mapping[Path, bytes],
) -> NewMessage:
    # Before the template, or a redrawn line would take the template's words with it.
    if (plain := without_terminal_codes(output)) != output:
        output = redactor.text(plain)
    text, files = take_attachments(output, home, folders, redactor, unsaved)
    if job.template:  # It is filled in around the output, whose own braces must stay as they are.
        text = text.join(expand(piece, job.name, slot) for piece in job.template.split("{output}"))
    at, format = int(slot.timestamp()), job.format or default_format
    content = Content(text, job.name, at, job.timezone, "output", format, job.mentions)
    return NewMessage(content, files)


def notice_for(job: Job, slot: datetime, news: str) -> NewMessage:
    text = f'"{job.name}" {news}'
    return NewMessage(Content(text, job.name, int(slot.timestamp()), job.timezone))


def take_attachments(
    text: str, home: Home, folders: list[Path], redactor: Redactor, unsaved: Mapping[Path, bytes]
) -> tuple[str, dict[str, bytes]]:
    """Files are copied now, since the next run may replace them before they are sent."""
    files: dict[str, bytes] = {}

    def attach(line: re.Match[str]) -> str:
        named = line[1].strip().strip("\"'`")
        try:
            if len(files) == MAX_FILES:
                raise ValueError(f"a message takes at most {MAX_FILES} files")
            data = _read(home.resolve(named), home, folders, unsaved)
        except (OSError, ValueError) as error:
            cause = error.strerror or explain(error) if isinstance(error, OSError) else error
            return f"[not attached: {named}: {cause}]\n"
        name = os.path.basename(named)
        files[f"{len(files) + 1}-{name}" if name in files else name] = redactor.mask(data)
        return ""

    return _MEDIA_LINE.sub(attach, text).rstrip("\n"), files


def _read(named: Path, home: Home, folders: list[Path], unsaved: Mapping[Path, bytes]) -> bytes:
    path = Path(os.path.realpath(named))
    # The run's own folder is not resolved: the job could have replaced it with a link.
    allowed = [folder.resolve() if folder == home.state else folder for folder in folders]
    if not any(map(path.is_relative_to, allowed)):
        places = "state/ or $RUNNER_OUTPUT_DIR" if home.state in folders else "$RUNNER_OUTPUT_DIR"
        raise ValueError(f"only files in {places} can be attached")
    for place, content in unsaved.items():
        if Path(os.path.realpath(place)) == path:
            return content
    if not path.is_file():
        raise ValueError("no such file")
    if any(ours.exists() and path.samefile(ours) for ours in (home.env_file, home.ledger)):
        raise ValueError("it is a link to one of the runner's own files")
    with open(path, "rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if not 0 < len(data) <= MAX_FILE_BYTES:
        raise ValueError(f"it is over {MAX_FILE_BYTES >> 20} MiB" if data else "it is empty")
    return data
