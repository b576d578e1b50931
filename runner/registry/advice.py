"""Warnings that depend on the machine and the moment. A tick does not look for these."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from runner.errors import MissingSecret, RunnerError, explain
from runner.home import Home
from runner.preview import context_for
from runner.registry.job_reader import Entry
from runner.registry.model import LOCAL, Problem
from runner.registry.targets import open_transport
from runner.registry.validate import Registry
from runner.running.prepare import prepare_agent, prepare_process
from runner.schedules.due import why_no_slots
from runner.secrets import Secrets, hide_credentials
from runner.times import start_of_minute


def advise(
    home: Home, registry: Registry, entry: Entry, secrets: Secrets, now: float
) -> list[Problem]:
    job, found = entry.job, []
    if not (job and job.enabled):
        return []
    if cause := why_no_slots(job, now):
        found.append(Problem("schedule", f"will not run again: {cause}"))
    if job.template and "{output}" not in job.template:
        found.append(Problem("template", "has no {output}, so the job's output is not sent"))
    try:
        context = context_for(home, registry, job, start_of_minute(now), secrets)
        if job.executor and not job.queue:
            prepare_process(context)
        if job.agent and not job.queue:
            found += registry.plugins.agents[job.agent].advise(context)
            prepare_agent(context)
    except RunnerError as error:
        found.append(Problem(None, f"would fail to start: {error}"))
    urls = [(field, value) for field, value in job.fields.items() if field.endswith("_url")]
    for field, value in urls + [("mentions", each) for each in job.mentions]:
        try:
            secrets.fill(str(value))
        except MissingSecret as error:
            found.append(Problem(field, str(error)))
    found += _unsendable("deliver", job.deliver, registry, secrets)
    own_alert = [each for each in job.alert if each not in (*job.deliver, *registry.settings.alert)]
    found += _unsendable("alert", own_alert, registry, secrets)
    return [replace(each, severity="warning", place=entry.place, job=job.name) for each in found]


def in_few_lines(problems: Iterable[Problem]) -> list[Problem]:
    """One warning for all the jobs that have the same, as when a token is missing."""
    groups: dict[object, list[Problem]] = {}
    for place, problem in enumerate(problems):
        is_shared = problem.severity == "warning" and problem.job
        groups.setdefault((problem.field, problem.message) if is_shared else place, []).append(
            problem
        )
    return [
        replace(first, message=f"{first.message} (and so for {len(rest)} more)") if rest else first
        for first, *rest in groups.values()
    ]


def advise_on_settings(registry: Registry, secrets: Secrets) -> list[Problem]:
    found = list(_unsendable("alert", registry.settings.alert, registry, secrets))
    try:
        secrets.fill(registry.settings.heartbeat_url or "")
    except MissingSecret as error:
        found.append(Problem("heartbeat_url", str(error)))
    in_env = [Problem(None, mistake, "warning") for mistake in secrets.mistakes]
    return in_env + [replace(each, severity="warning", place="settings") for each in found]


def _unsendable(
    field: str, targets: Iterable[str], registry: Registry, secrets: Secrets
) -> Iterator[Problem]:
    for target in targets:
        try:
            if target != LOCAL:
                open_transport(target, registry.plugins, registry.settings, secrets)
        except Exception as error:
            yield Problem(
                field, f"messages to {hide_credentials(target)} will wait: {explain(error)}"
            )
