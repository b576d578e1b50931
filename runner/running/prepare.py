"""Working out the process that a job would start, without starting it."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

import msgspec

from runner.errors import JobError, RunnerError, explain
from runner.plugins.context import Context
from runner.plugins.extensions import Command


class Process(msgspec.Struct):
    argv: list[str]
    env: dict[str, str]
    workdir: Path
    stdin: str


def prepare_process(context: Context) -> Process:
    """Raises JobError for anything that is sure to keep the job from starting."""
    executors, name = context.plugins.executors, context.job.executor
    if name not in executors:
        raise JobError(context.plugins.unknown("executor", name, executors), "start_failed")
    return _prepare(context, executors[name].command, confined=True)


def prepare_gate(context: Context, argv: list[str]) -> Process:
    return _prepare(context, lambda _: Command(argv), confined=True)


def prepare_agent(context: Context) -> Process:
    """An agent must reach its model and the ledger, so it confines its tools itself."""
    agents, name = context.plugins.agents, context.job.agent or ""
    if name not in agents:
        raise JobError(context.plugins.unknown("agent", name, agents), "start_failed")
    return _prepare(context, agents[name], confined=False)


def _prepare(context: Context, make: Callable[[Context], Command], confined: bool) -> Process:
    for name in context.job.secrets:
        context.env[name] = context.secrets.require(name)
    if not context.workdir.is_dir():
        raise JobError(f"the workdir {context.workdir} is not a folder", "start_failed")
    try:
        command = make(context)
        argv = list(map(os.fspath, command.argv))
        argv = context.confine(argv) if confined else argv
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
