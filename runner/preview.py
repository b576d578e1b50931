"""What a run would do, worked out without executing anything."""

from typing import Any

import msgspec

from runner.errors import RunnerError
from runner.home import Home
from runner.plugins.context import Context, Input
from runner.registry.model import Job
from runner.registry.validate import Registry
from runner.running.prepare import prepare_process
from runner.secrets import Secrets, hide_credentials
from runner.times import format_duration, iso


def context_for(home: Home, registry: Registry, job: Job, slot: int, secrets: Secrets) -> Context:
    """With placeholders for the text that other steps and jobs would supply."""
    context = Context.for_preview(home, registry.settings, registry.plugins, job, slot, secrets)
    time = iso(slot, job.zone)
    names = dict.fromkeys(job.after + job.context_from)
    context.inputs = [Input(name, time, f"[the output of {name}]") for name in names]
    if job.executor:
        context.inputs.append(Input(None, time, "[the collected text]"))
    return context


def preview(home: Home, registry: Registry, job: Job, slot: int) -> dict[str, Any]:
    """The result of `run --dry-run --json`."""
    if job.queue:
        raise RunnerError(
            f'"{job.name}" runs on a host of the queue "{job.queue}", and only that host knows '
            "what it would start; --no-deliver tries it there"
        )
    context = context_for(home, registry, job, slot, Secrets(home, registry.settings))
    process = prepare_process(context) if job.executor else None
    facts = {
        "job": job.name,
        "slot": iso(slot, job.zone),
        "require": msgspec.to_builtins(job.require),
        "workdir": str(context.workdir),
        "argv": process.argv if process else None,
        "env": dict(sorted((process.env if process else context.env).items())),
        "agent": job.agent,
        **(registry.plugins.agents[job.agent].preview(context) if job.agent else {}),
        "timeout": format_duration(job.timeout),
        "save_to": job.save_to and str(context.path(job.save_to)),
        "deliver": list(map(hide_credentials, job.deliver)),
    }
    return dict(_redacted(facts, context))


def _redacted(value: Any, context: Context) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(each, context) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_redacted(each, context) for each in value]
    return context.redact(value) if isinstance(value, str) else value
