"""Noticing that a job's prompt or its script has been edited."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from runner.base.home import Home
from runner.features.graduation.state import Script
from runner.model.job import Job

EDITED = "its prompt or its script was edited"


def prompt_text(home: Home, job: Job) -> str:
    """With its skills, and with its placeholders as they are written."""
    name = job.prompt_file
    files = [home.root / "prompts" / name, home.resolve(name)] if name else []
    files = [each for each in files if each.is_file()][:1]
    files += [home.root / f"skills/{skill}/SKILL.md" for skill in job.fields.get("skills", ())]
    texts = [_content(file).decode("utf-8-sig", errors="replace").strip() for file in files]
    return "\n\n".join(filter(None, [*texts, job.prompt]))


def prompt_digest(home: Home, job: Job) -> str:
    return sha256(prompt_text(home, job).encode(errors="replace")).hexdigest()[:16]


def digest_of(home: Home, job: Job, path: str) -> str:
    both = msgspec.json.encode([prompt_digest(home, job), _content(home.root / path)])
    return sha256(both).hexdigest()[:32]


def follow_edit(script: Script, digest: str) -> None:
    """Puts the script back in shadow, unless it and the prompt are as they were."""
    if digest != script.digest:
        script.digest = digest
        script.start_over(EDITED)


def _content(file: Path) -> bytes:
    with suppress(OSError):  # Whoever runs it reports that.
        return file.read_bytes()
    return b""
