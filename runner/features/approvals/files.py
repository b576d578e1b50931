"""The files that an approval covers."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from hashlib import file_digest
from pathlib import Path
from string import Template

from runner import idle
from runner.engine.attempt import Attempt
from runner.plugins.context import Context

_SCRIPT_SUFFIXES = (".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".rb", ".pl", ".php")
_WORD = re.compile(r"""[^\s;&|<>()`'"=]+""")


def files_of(attempt: Attempt) -> list[Path]:
    """The script and the prompt, the scripts that a command names, or the drop-in plugins."""
    job, context = attempt.job, attempt.context
    paths = []
    for folder, name in (("scripts", job.fields.get("script")), ("prompts", job.prompt_file)):
        paths += [context.path(f"{folder}/{name}"), context.path(name)] if name else []
    paths += dict.fromkeys(_scripts_named(context, job.fields.get("command") or []))
    if job.executor not in ("", "script", "command"):
        paths += sorted(attempt.runtime.home.plugins.glob("*.py"))
    return paths


def _scripts_named(context: Context, command: str | list[str]) -> Iterator[Path]:
    """Each word is tried in the working folder, and in each folder that follows a `cd`."""
    folders, previous = [context.workdir], ""
    for word in _words_of(command):
        name = os.path.expanduser(Template(word).safe_substitute(context.env))
        for path in [Path(os.path.normpath(folder / name)) for folder in folders]:
            with suppress(OSError, ValueError):  # Any word is tried, however long.
                if previous == "cd" and path.is_dir() and path not in folders:
                    folders.append(path)
                elif path.is_file() and _is_script(path, context.home):
                    yield path
        previous = word


def _words_of(command: str | list[str]) -> list[str]:
    """Quotes hold a name with spaces, or another command, so both readings are given."""
    if not isinstance(command, str):
        command = shlex.join(command)
    words = _WORD.findall(command)
    with suppress(ValueError):
        quoted = shlex.shlex(command, posix=True, punctuation_chars=True)
        quoted.whitespace_split = True
        words += list(quoted)
    return words


def _is_script(path: Path, home: Path) -> bool:
    is_in_scripts = path.is_relative_to(home / "scripts")
    return is_in_scripts or path.suffix in _SCRIPT_SUFFIXES or os.access(path, os.X_OK)


def state_of(path: str) -> str:
    return str(idle.identity(path))


def digest_of(path: Path) -> str | None:
    with suppress(OSError):
        if path.is_file():
            with open(path, "rb") as file:
                return file_digest(file, "sha256").hexdigest()
    return None
