"""Other agents' command lines, as the worker sees them. `backends` has each one's details."""

from collections.abc import Iterator
from typing import Any

from runner.api import Command, Context, Problem, agent, hookimpl
from runner_builtins.agents.fields import caps_of, toolsets_of

# Backend -> the fields that it cannot honour.
_IGNORES = {
    "claude": (),
    "codex": ("max_turns", "fallback_models"),
    "hermes": ("max_turns", "fallback_models", "base_url"),
    "openclaw": ("max_turns", "fallback_models", "base_url", "enabled_toolsets"),
}


@hookimpl
def runner_register() -> Iterator[object]:
    for name in _IGNORES:
        yield agent(name, preview=_preview, advise=_advise)(_start)


def _start(ctx: Context) -> Command:
    from runner_builtins.agents.backends import backend_for

    backend = backend_for(ctx)
    backend.require_program()
    wrappers = [wrapper.name for wrapper in ctx.plugins.wrappers(ctx.job)]
    return ctx.python(run_backend, *wrappers, prompt=backend.prompt())


def run_backend(ctx: Context, prompt: str) -> str:
    from runner_builtins.agents.backends import backend_for
    from runner_builtins.agents.expected import as_expected

    return as_expected(ctx, backend_for(ctx).run(prompt))


def _preview(ctx: Context) -> dict[str, Any]:
    import shlex

    from runner_builtins.agents.backends import backend_for

    backend = backend_for(ctx)
    command = shlex.join(ctx.confine(backend.argv("PROMPT", ctx.job.budget_usd)))
    plan = {"agent_command": command, "toolsets": toolsets_of(ctx.job), **caps_of(ctx.job)}
    return plan | {"prompt": backend.prompt()}


def _advise(ctx: Context) -> Iterator[Problem]:
    job, name = ctx.job, ctx.job.agent or ""
    for field in (*_IGNORES[name], "max_output_tokens", "model_timeout"):
        if field in job.fields:
            yield Problem(field, f"{name} cannot honour it")
    if name == "claude":
        yield Problem("agent", "claude keeps to max_turns, but may pass a budget by one reply")
    else:
        budgets = ", ".join(ctx.meter.limits) or "max_budget_usd"
        yield Problem(
            "agent", f"{name} enforces neither max_turns nor {budgets}; only timeout holds"
        )
    if name in ("codex", "openclaw") and "terminal" not in toolsets_of(job):
        yield Problem("enabled_toolsets", f"{name} keeps its own shell, whatever is listed")
    if "file" in toolsets_of(job) and "sandbox" not in job.fields:
        yield Problem(
            "enabled_toolsets", f"{name}'s own file tools can reach .env and the registry"
        )
    for unknown in set(toolsets_of(job)) - {"terminal", "file", "web"} if name != "hermes" else ():
        yield Problem("enabled_toolsets", f'"{unknown}" is not terminal, file or web')
    if "sandbox" in job.fields and not job.fields["sandbox"]["network"]:
        yield Problem("sandbox", f'{name} runs inside it, and needs "network": true for its model')
