"""Working out the process that a job would start, without starting it."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from runner.base.deadline import Overdue, within
from runner.base.errors import JobError, RunnerError, explain
from runner.model.run import Reason
from runner.plugins import boundary
from runner.plugins.context import Command, Context
from runner.plugins.extensions import Executor
from runner.process.supervise import Process


def prepare_executor(context: Context) -> Process:
    executors, name = context.plugins.of(Executor), context.job.executor
    if name not in executors:
        raise JobError(context.plugins.unknown("executor", name, executors), Reason.START_FAILED)
    return prepare(context, executors[name].command)


def prepare(
    context: Context, make: Callable[[Context], Command], *, confined: bool = True
) -> Process:
    """Raises JobError for anything that is sure to keep the command from starting."""
    for name in context.job.secrets:
        context.env[name] = context.secrets.require(name)
    if not context.workdir.is_dir():
        raise JobError(f"the workdir {context.workdir} is not a folder", Reason.START_FAILED)

    def ask_plugins() -> tuple[Command, list[str]]:
        command = make(context)
        argv = list(map(os.fspath, command.argv))
        return command, context.confine(argv) if confined else argv

    try:
        command, argv = within(boundary.SECONDS, ask_plugins)
        env = {**context.env, **command.env}
        _require_program(argv[0], env["PATH"], context.workdir)
    except RunnerError:
        raise
    except Overdue:
        cause = f"working out its command took over {boundary.SECONDS:g}s"
        raise JobError(cause, Reason.START_FAILED) from None
    except (Exception, SystemExit) as error:
        raise JobError(explain(error), Reason.START_FAILED) from error
    return Process(argv, env, context.workdir, command.stdin)


def _require_program(program: str, path: str, workdir: Path) -> None:
    if "/" in program:
        if not shutil.which(workdir / program):
            cause = "is not executable" if (workdir / program).exists() else "does not exist"
            raise JobError(f"{program} {cause}", Reason.START_FAILED)
    elif not shutil.which(program, path=":".join(str(workdir / part) for part in path.split(":"))):
        message = f'"{program}" is not on the job\'s PATH ({path}); see settings.path'
        raise JobError(message, Reason.START_FAILED)
