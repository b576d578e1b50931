"""Working out the process that a job would start, without starting it."""

import os
import shutil
from pathlib import Path

import msgspec

from runner.errors import JobError, RunnerError, explain
from runner.plugins.context import Context
from runner.secrets import Secrets


class Process(msgspec.Struct):
    argv: list[str]
    env: dict[str, str]
    workdir: Path
    stdin: str


def prepare_process(context: Context, secrets: Secrets) -> Process:
    """Raises JobError for anything that is sure to keep the job from starting."""
    job, plugins = context.job, context.plugins
    for name in job.secrets:
        context.env[name] = secrets.require(name)
    if not context.workdir.is_dir():
        raise JobError(f"the workdir {context.workdir} is not a folder", "start_failed")
    if job.executor not in plugins.executors:
        raise JobError(plugins.unknown("executor", job.executor, plugins.executors), "start_failed")
    try:
        command = plugins.executors[job.executor].command(context)
        argv = list(map(os.fspath, command.argv))
        env = {**context.env, **command.env}
        _require_program(argv[0], env["PATH"], context.workdir)
    except RunnerError:
        raise
    except (Exception, SystemExit) as error:
        raise JobError(explain(error), "start_failed") from error
    return Process(argv, env, context.workdir, command.stdin)


def _require_program(program: str, path: str, workdir: Path) -> None:
    if "/" in program:
        if not shutil.which(workdir / program):
            cause = "is not executable" if (workdir / program).exists() else "does not exist"
            raise JobError(f"{program} {cause}", "start_failed")
    elif not shutil.which(program, path=":".join(str(workdir / part) for part in path.split(":"))):
        message = f'"{program}" is not on the job\'s PATH ({path}); see settings.path'
        raise JobError(message, "start_failed")
