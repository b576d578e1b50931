"""The process in which a plugin's Python function runs, as started by `Context.python`."""

import json
import os
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import msgspec

from runner.errors import JobError, explain
from runner.home import Home
from runner.plugins.context import Assignment, Context
from runner.plugins.loading import load_plugins
from runner.running.scratch import Scratch


def main(module: str, name: str) -> int:
    assignment = msgspec.json.decode(sys.stdin.buffer.read(), type=Assignment)
    home = Home(assignment.home)
    scratch = Scratch(home, assignment.run_id)
    # The return value is the output. Whatever is printed, by any library, is the log.
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    try:
        context = Context(assignment, load_plugins(home, assignment.settings.disabled_plugins))
        context.env = dict(os.environ)
        context.checkpoint = _read_checkpoint(scratch.checkpoint)
        result = getattr(import_module(module), name)(context, **assignment.arguments)
        text = _as_text(result)
        _write_checkpoint(scratch.checkpoint, context.checkpoint)
    except Exception as error:
        if not isinstance(error, JobError):
            traceback.print_exc()
        known = error if isinstance(error, JobError) else JobError(explain(error), "exception")
        scratch.failure.write_text(
            json.dumps([known.code, str(known), known.shared_cause, known.permanent])
        )
        return 1
    with output:
        output.write(text.encode(errors="replace"))
    return 0


def _as_text(result: object) -> str:
    if isinstance(result, dict | list):
        return json.dumps(result, ensure_ascii=False, indent=2, default=str) if result else ""
    if result is None or isinstance(result, str):
        return result or ""
    raise JobError(f"returned {type(result).__name__}, not text, a list or a dict", "bad_result")


def _read_checkpoint(path: Path) -> dict[str, object]:
    with suppress(ValueError):
        checkpoint = json.loads(path.read_bytes() or b"{}")
        if isinstance(checkpoint, dict):
            return checkpoint
    raise JobError(
        "the job's checkpoint is not a JSON object, so a script must have left it; "
        "clear it with `runner edit JOB --reset-checkpoint`",
        "bad_checkpoint",
    )


def _write_checkpoint(path: Path, checkpoint: dict[str, object]) -> None:
    try:
        path.write_text(json.dumps(checkpoint) if checkpoint else "")
    except (TypeError, ValueError) as error:
        raise JobError(f"ctx.checkpoint must hold only JSON: {error}", "bad_checkpoint") from None


if __name__ == "__main__":
    code = main(*sys.argv[1:])
    sys.stdout.flush()
    os._exit(code)  # A thread that the function left behind must not hold the run open.
