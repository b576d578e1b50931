"""The process in which a plugin's Python function runs, as started by `Context.python`."""

import gc
import json
import os
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import msgspec

from runner.base.errors import JobError, explain
from runner.base.home import Home
from runner.model.run import Reason
from runner.plugins.context import Context, RunRequest
from runner.plugins.loading import load_plugins
from runner.process.scratch import Scratch


def main(module: str, name: str) -> int:
    request = msgspec.json.decode(sys.stdin.buffer.read(), type=RunRequest)
    home = Home(request.home)
    scratch = Scratch(home, request.run_id)
    # The return value is the output. Whatever is printed, by any library, is the log.
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    try:
        plugins = load_plugins(home, request.settings.disabled_plugins, with_features=False)
        context = Context(request, plugins)
        context.env = dict(os.environ)
        context.checkpoint = _read_checkpoint(scratch.checkpoint)
        result = getattr(import_module(module), name)(context, **request.arguments)
        text = _as_text(result)
        _write_checkpoint(scratch.checkpoint, context.checkpoint)
    except Exception as error:
        if not isinstance(error, JobError):
            traceback.print_exc()
        known = error if isinstance(error, JobError) else JobError(explain(error), Reason.EXCEPTION)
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
    raise JobError(
        f"returned {type(result).__name__}, not text, a list or a dict", Reason.BAD_RESULT
    )


def _read_checkpoint(path: Path) -> dict[str, object]:
    with suppress(ValueError):
        checkpoint = json.loads(path.read_bytes() or b"{}")
        if isinstance(checkpoint, dict):
            return checkpoint
    raise JobError(
        "the job's checkpoint is not a JSON object, so a script must have left it; "
        "clear it with `runner edit JOB --reset-checkpoint`",
        Reason.BAD_CHECKPOINT,
    )


def _write_checkpoint(path: Path, checkpoint: dict[str, object]) -> None:
    try:
        path.write_text(json.dumps(checkpoint) if checkpoint else "")
    except (TypeError, ValueError) as error:
        raise JobError(
            f"ctx.checkpoint must hold only JSON: {error}", Reason.BAD_CHECKPOINT
        ) from None


if __name__ == "__main__":
    gc.set_threshold(200_000)  # A large import makes many objects, and hardly any garbage.
    code = main(*sys.argv[1:])
    sys.stdout.flush()
    os._exit(code)  # A thread that the function left behind must not hold the run open.
