"""Warnings that depend on the machine and the moment. A tick does not look for these."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from runner.base.errors import EXPECTED, MissingSecret, RunnerError, explain
from runner.base.home import Home
from runner.base.times import start_of_minute
from runner.ledger.database import Ledger
from runner.model.job import LOCAL
from runner.model.problem import Problem
from runner.model.slots import why_no_slots
from runner.plugins.context import Context
from runner.plugins.prepare import prepare_executor
from runner.registry.entry import Entry
from runner.registry.targets import open_transport
from runner.registry.validate import Registry
from runner.secrets import Secrets, hide_credentials
from runner.views.hooks import view_hooks
from runner.views.preview import context_for, runs_elsewhere


def job_warnings(
    home: Home, registry: Registry, entry: Entry, secrets: Secrets, now: float
) -> list[Problem]:
    job, found = entry.job, []
    if not (job and job.enabled):
        return []
    if cause := why_no_slots(job, now):
        found.append(Problem("schedule", f"will not run again: {cause}"))
    if job.template and "{output}" not in job.template:
        found.append(Problem("template", "has no {output}, so the job's output is not sent"))
    if not runs_elsewhere(job):
        found += _start_problems(context_for(home, registry, job, start_of_minute(now), secrets))
    urls = [(field, value) for field, value in job.fields.items() if field.endswith("_url")]
    for field, value in urls + [("mentions", each) for each in job.mentions]:
        try:
            secrets.fill(str(value))
        except MissingSecret as error:
            found.append(Problem(field, str(error)))
    found += unsendable("deliver", job.deliver, registry, secrets)
    for feature in view_hooks():
        found += feature.check_job(job, registry, secrets)
    return [replace(each, severity="warning", place=entry.place, job=job.name) for each in found]


def _start_problems(context: Context) -> Iterator[Problem]:
    try:
        if context.job.executor:
            prepare_executor(context)
        for feature in view_hooks():
            yield from feature.check_start(context)
    except RunnerError as error:
        yield Problem(None, f"would fail to start: {error}")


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


def settings_warnings(registry: Registry, secrets: Secrets) -> list[Problem]:
    found = [each for feature in view_hooks() for each in feature.check_settings(registry, secrets)]
    in_env = [Problem(None, mistake, "warning") for mistake in secrets.mistakes]
    remedy = "is not filled in; write the value out, or put it in single quotes to keep it"
    in_env += [Problem(f".env: {name}", f"${{…}} {remedy}", "warning") for name in secrets.unfilled]
    return in_env + [replace(each, severity="warning", place="settings") for each in found]


def ledger_warnings(home: Home, registry: Registry) -> list[Problem]:
    with suppress(*EXPECTED), Ledger(home, read_only=True) as ledger:  # `doctor` reports on that.
        return [it for each in view_hooks() for it in each.check_against_ledger(ledger, registry)]
    return []


def unsendable(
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
