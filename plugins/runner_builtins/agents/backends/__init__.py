"""Other agents' programs, one in each module."""

from runner.api import Context
from runner_builtins.agents.backends.base import Backend
from runner_builtins.agents.backends.claude import Claude
from runner_builtins.agents.backends.codex import Codex
from runner_builtins.agents.backends.hermes import Hermes
from runner_builtins.agents.backends.openclaw import OpenClaw


def backend_for(ctx: Context) -> Backend:
    backends = {each.__name__.lower(): each for each in (Claude, Codex, Hermes, OpenClaw)}
    return backends[ctx.job.agent or ""](ctx)
