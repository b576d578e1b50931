"""What plugins offer to this feature: agents, and tools for them."""

from collections.abc import Callable, Iterable
from typing import Any

from runner.base.errors import JobError
from runner.model.job import Job
from runner.model.problem import Problem
from runner.model.run import Reason
from runner.plugins.context import Command, Context
from runner.plugins.extensions import Function
from runner.plugins.prepare import prepare
from runner.process.supervise import Process


class Agent(Function):
    kind = "agent"
    preview: Callable[[Context], dict[str, Any]]
    advise: Callable[[Context], Iterable[Problem]]

    def is_used_by(self, job: Job) -> bool:
        return job.agent == self.name


class Tool(Function):
    kind = "tool"
    toolset: str


def agent(
    name: str,
    *,
    preview: Callable[[Context], dict[str, Any]] = lambda _: {},
    advise: Callable[[Context], Iterable[Problem]] = lambda _: (),
) -> Callable[[Callable[[Context], Command]], Agent]:
    """Registers `function(ctx)`, which returns the Command whose stdout answers the job's prompt.

    `preview` gives facts for `run --dry-run`, and `advise` warnings for `validate`.
    """

    def register(function: Callable[[Context], Command]) -> Agent:
        made = Agent(name, function)
        made.preview, made.advise = preview, advise
        return made

    return register


def tool(toolset: str) -> Callable[[Callable[..., object]], Tool]:
    """Registers `function(ctx, **arguments)` for agents. The model reads its name and docstring."""

    def register(function: Callable[..., object]) -> Tool:
        made = Tool(function.__name__, function)
        made.toolset = toolset
        return made

    return register


def prepare_agent(context: Context) -> Process:
    """An agent must reach its model and the ledger, so it confines its tools itself."""
    agents, name = context.plugins.of(Agent), context.job.agent or ""
    if name not in agents:
        raise JobError(context.plugins.unknown("agent", name, agents), Reason.START_FAILED)
    return prepare(context, agents[name], confined=False)
