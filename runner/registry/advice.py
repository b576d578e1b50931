"""Warnings that depend on the machine and the moment. A tick does not look for these."""

from msgspec.structs import replace

from runner.errors import RunnerError
from runner.home import Home
from runner.plugins.context import Context
from runner.registry.model import Problem
from runner.registry.validate import Entry, Registry
from runner.running.prepare import prepare_process
from runner.schedules.due import why_no_slots
from runner.secrets import Secrets
from runner.times import start_of_minute


def advise(
    home: Home, registry: Registry, entry: Entry, secrets: Secrets, now: float
) -> list[Problem]:
    job, found = entry.job, []
    if not (job and job.enabled):
        return []
    minute = start_of_minute(now)
    if cause := why_no_slots(job, now):
        found.append(Problem("schedule", f"will not run again: {cause}"))
    try:
        context = Context.for_preview(home, registry.settings, registry.plugins, job, minute)
        prepare_process(context, secrets)
    except RunnerError as error:
        found.append(Problem(None, f"would fail to start: {error}"))
    return [replace(each, severity="warning", place=entry.place, job=job.name) for each in found]
