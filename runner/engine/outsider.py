"""Keeping a job from deciding by calling the command."""

import os
from contextlib import suppress

import psutil

from runner.base.errors import RunnerError
from runner.engine.runtime import Runtime
from runner.process.groups import Group
from runner.process.scratch import Scratch


def require_outside_any_run(runtime: Runtime) -> None:
    """A job can clear its environment, so its session and its ancestors are looked at too."""
    ours = {os.getsid(0)}
    with suppress(psutil.Error):
        ours |= {each.pid for each in psutil.Process().parents()}
    groups = (Group.load(Scratch(runtime.home, r.id).group) for r in runtime.ledger.runs.running())
    if "RUNNER_RUN_ID" in os.environ or any(group and group.leader in ours for group in groups):
        raise RunnerError("only a person can decide, and this was called from inside a run")
