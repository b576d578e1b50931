"""What a run would do, worked out without executing anything."""

from typing import Any

from runner.base.errors import RunnerError
from runner.base.home import Home
from runner.base.text import map_texts
from runner.base.times import format_duration, iso
from runner.model.job import Job
from runner.plugins.context import Context, Input
from runner.plugins.prepare import prepare_executor
from runner.registry.validate import Registry
from runner.secrets import Secrets, hide_credentials
from runner.views.hooks import view_hooks


def context_for(home: Home, registry: Registry, job: Job, slot: int, secrets: Secrets) -> Context:
    """With placeholders for the text that other steps and jobs would supply."""
    context = Context.for_preview(home, registry.settings, registry.plugins, job, slot, secrets)
    time = iso(slot, job.zone)
    for feature in view_hooks():
        context.inputs += feature.example_inputs(job, time)
    if job.executor:
        context.inputs.append(Input(None, time, "[the collected text]"))
    return context


def runs_elsewhere(job: Job) -> str | None:
    return next(filter(None, (feature.runs_elsewhere(job) for feature in view_hooks())), None)


def preview(
    home: Home, registry: Registry, job: Job, slot: int, has_overrides: bool
) -> dict[str, Any]:
    """The result of `run --dry-run --json`."""
    if place := runs_elsewhere(job):
        raise RunnerError(
            f'"{job.name}" runs on {place}, and only that host knows what it would start; '
            "--no-deliver tries it there"
        )
    context = context_for(home, registry, job, slot, Secrets(home, registry.settings))
    process = prepare_executor(context) if job.executor else None
    added = [each.preview(context) for each in view_hooks()]
    if not has_overrides:
        added += [each.preview_as_registered(context) for each in view_hooks()]
    facts = {
        "job": job.name,
        "slot": iso(slot, job.zone),
        "workdir": str(context.workdir),
        "argv": process.argv if process else None,
        "env": dict(sorted((process.env if process else context.env).items())),
        **{key: fact for each in added for key, fact in each.items()},
        "timeout": format_duration(job.timeout),
        "save_to": job.save_to and str(context.path(job.save_to)),
        "deliver": list(map(hide_credentials, job.deliver)),
    }
    return dict(map_texts(facts, context.redact))
