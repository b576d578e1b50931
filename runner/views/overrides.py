"""A job with some fields changed for one run, checked as if the registry said so."""

from typing import Any

from runner.base.errors import RunnerError
from runner.base.home import Home
from runner.model.job import Job
from runner.registry.document import read_document
from runner.registry.draft import name_of
from runner.registry.validate import validate


def with_overrides(home: Home, job: Job, overrides: dict[str, Any]) -> Job:
    """`params` and `env` are added to the job's own. Any other field replaces the job's."""
    if not overrides:
        return job
    if "prompt" in overrides and not overrides["prompt"].strip():
        raise RunnerError("the prompt is empty")
    fields = dict(overrides)
    for name in fields.keys() & {"params", "env"}:
        fields[name] = getattr(job, name) | fields[name]
    if "prompt" in fields:
        fields["prompt_file"] = False  # Or the file's text would come before it.
    providers = {each.get("model", "").partition(":")[0] for each in (job.fields, fields)}
    if "model" in fields and "base_url" in job.fields and len(providers) > 1:
        fields["base_url"] = False  # Or that endpoint would get the other provider's key.
    document = read_document(home.registry)
    document["jobs"] = [
        each | fields if name_of(each) == job.name else each for each in document["jobs"]
    ]
    registry = validate(document, home).require_usable()
    changed = registry.job(job.name)
    for problem in registry.entry(job.name).problems:
        if problem.field in overrides:  # A warning says that it would have no effect.
            raise RunnerError(f"{problem.field}: {problem.message}")
    if overrides.keys() & {"prompt", "model"} and not changed.agent:
        raise RunnerError(f'"{job.name}" calls no model')
    return changed
