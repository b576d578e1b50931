"""`script`: a file, run by its interpreter. It needs no run bit."""

import os
import shlex
import shutil
import sys
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from runner.api import (
    Command,
    Context,
    Finding,
    Job,
    JobError,
    JobField,
    Problem,
    exact_text,
    executor,
    hookimpl,
    trimmed,
)

_BY_EXTENSION = {
    ".bash": "bash",
    ".zsh": "zsh",
    ".js": "node",
    ".mjs": "node",
    ".rb": "ruby",
    ".pl": "perl",
    ".php": "php",
}
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh"}


def _argv(value: str | list[str | int | float]) -> list[str]:
    return list(map(exact_text, shlex.split(value) if isinstance(value, str) else value))


_Argv = str | list[str | int | float]
SCRIPT = JobField("script", str, "A file under scripts/, or a path.", trimmed)
ARGS = JobField("args", _Argv, "Arguments for the script.", _argv)
EXPAND_ARGS = JobField(
    "expand_args", bool, "Fill in {date}, {yesterday}, {time} and {job} in args.", owner="script"
)
INTERPRETER = JobField("interpreter", _Argv, "The program that runs the script.", _argv)


@executor("script")
def script(ctx: Context) -> Command:
    """Runs a file."""
    fields = ctx.job.fields
    path = _find(ctx, fields["script"])
    with open(path, "rb") as file:
        first_line = file.readline(4096)
    named = fields.get("interpreter")
    interpreter = _locate(ctx, named) if named else _interpreter_of(ctx, path, first_line)
    is_shell = any(Path(word).name in _SHELLS for word in interpreter)
    if is_shell and (first_line.endswith(b"\r\n") or first_line.startswith(BOM_UTF8)):
        raise JobError(
            f"{path} has Windows line endings (CRLF) or a byte-order mark, which a shell "
            "misreads; convert it with dos2unix",
            "start_failed",
        )
    args = fields.get("args", [])
    if EXPAND_ARGS.of(ctx.job):
        args = map(ctx.expand, args)
    return Command([*interpreter, str(path), *args])


def _find(ctx: Context, name: str) -> Path:
    anchored = name.startswith(("/", "~/", "./", "../"))
    places = [ctx.path(name)] if anchored else [ctx.path(f"scripts/{name}"), ctx.path(name)]
    for path in places:
        if path.is_file():
            return path
    hint = '; arguments go in "args"' if " " in name else ""
    raise JobError(f"the script {places[0]} does not exist{hint}", "missing_script")


def _locate(ctx: Context, argv: list[str]) -> list[str]:
    return [str(ctx.path(argv[0])), *argv[1:]] if "/" in argv[0] else argv


def _interpreter_of(ctx: Context, path: Path, first_line: bytes) -> list[str]:
    line = first_line.removeprefix(BOM_UTF8).decode(errors="replace")
    if line.startswith("#!") and line[2:].strip():
        return line[2:].split()
    extension = path.suffix.lower()
    if extension == ".py":
        return _python_for(ctx, path)
    if extension == ".sh":
        return ["bash" if shutil.which("bash", path=ctx.env["PATH"]) else "/bin/sh"]
    if extension in _BY_EXTENSION:
        return [_BY_EXTENSION[extension]]
    if os.access(path, os.X_OK):
        return []
    raise JobError(f'{path} needs a #! line, or the job an "interpreter"', "start_failed")


def _python_for(ctx: Context, path: Path) -> list[str]:
    source = path.read_bytes()
    if b"# /// script" not in source:
        return [sys.executable]
    from runner_builtins.executors.dependencies.plan import python_for

    return python_for(ctx, path, source)


@hookimpl
def runner_diagnose_jobs(contexts: list[Context]) -> Iterator[Finding]:
    scripts = []
    for ctx in (each for each in contexts if each.job.executor == "script"):
        with suppress(JobError):  # `doctor` names a missing script itself.
            path = _find(ctx, ctx.job.fields["script"])
            scripts += [(ctx, path)] * (path.suffix.lower() == ".py")
    if scripts:
        from runner_builtins.executors.dependencies.doctor import diagnose

        yield from diagnose(scripts)


@hookimpl
def runner_check_job(job: Job) -> Iterator[Problem]:
    for field in (ARGS, INTERPRETER):
        if field.name in job.fields and job.executor in ("command", "collector"):
            yield Problem(field.name, 'has no effect without "script"', "warning")
