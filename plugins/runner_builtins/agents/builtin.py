"""The built-in agent, as the worker sees it. `conversation` is what runs in its process."""

import re
import time
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

from runner.api import Command, Context, JobError, Problem, agent, import_extra
from runner_builtins.agents.fields import caps_of, models_of, toolsets_of

_SOUNDS_LIKE_A_SHELL = re.compile(
    r"\b(run|execute)\b[^.\n]{0,40}(`|\b(script|command)\b|\.(sh|py)\b)|```(ba)?sh", re.IGNORECASE
)


def _preview(ctx: Context) -> dict[str, Any]:
    from runner_builtins.agents.prompt import prompt_for

    plan = {"models": models_of(ctx.job), "toolsets": toolsets_of(ctx.job), **caps_of(ctx.job)}
    return plan | {"prompt": str(prompt_for(ctx))}


def _advise(ctx: Context) -> Iterator[Problem]:
    from runner_builtins.agents.endpoints import Endpoint
    from runner_builtins.agents.prompt import task_of

    if "terminal" not in toolsets_of(ctx.job) and _SOUNDS_LIKE_A_SHELL.search(task_of(ctx)):
        hint = 'the prompt seems to run commands; add "terminal", or better, collect with a script'
        yield Problem("enabled_toolsets", hint)
    for model in models_of(ctx.job):
        try:
            endpoint = Endpoint(ctx, model)
            endpoint.require_price_if_budgeted()
            if not endpoint.pricing:
                yield Problem("model", f"{model} has no known price; only turns and timeout cap it")
        except JobError as error:
            yield Problem("model", f"would fail: {error}")


@agent("builtin", preview=_preview, advise=_advise)
def start(ctx: Context) -> Command:
    """Asks a model, with tools, under caps that hold."""
    from runner_builtins.agents.prompt import prompt_for

    if not find_spec("pydantic_ai"):  # Importing it takes seconds, and is left to the process.
        import_extra("pydantic_ai", "agent")
    toolsets = toolsets_of(ctx.job, ctx.event)
    if toolsets:
        ctx.confine(["true"])  # Fails now, before a model is paid, if the sandbox is missing.
    tools = [name for name, tool in ctx.plugins.offered("tool").items() if tool.toolset in toolsets]
    wrappers = [wrapper.name for wrapper in ctx.plugins.wrappers(ctx.job)]
    prompt = prompt_for(ctx)._asdict()
    return ctx.python(converse, *tools, *wrappers, seconds=ctx.seconds_left, **prompt)


def converse(ctx: Context, seconds: float, instructions: str, task: str) -> str:
    from runner_builtins.agents.cooldowns import Cooldown, none_could_answer
    from runner_builtins.agents.endpoints import Endpoint

    deadline = time.monotonic() + seconds
    endpoints = [Endpoint(ctx, model) for model in models_of(ctx.job)]
    for endpoint in endpoints:
        endpoint.require_price_if_budgeted()
    # Before the library's seconds of imports, which thirty jobs in a cooldown would each pay.
    refusals = [Cooldown(ctx, each).refusal(each is not endpoints[-1]) for each in endpoints]
    if all(refusals):
        raise none_could_answer(refusals)
    conversation = import_extra("runner_builtins.agents.conversation", "agent")
    return str(conversation.converse(ctx, endpoints, instructions, task, deadline))
