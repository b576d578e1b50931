"""`pause` and `resume`."""

from collections.abc import Callable
from copy import deepcopy
from functools import cache
from typing import Any

import click

from runner.base.errors import RunnerError, did_you_mean
from runner.base.home import Home
from runner.base.times import iso, wall_time
from runner.cli.typed_times import PAUSED_UNTIL, end_of_pause, has_timed_pauses
from runner.console.options import command, current_home, job_argument, json_option
from runner.console.output import print_json, say
from runner.engine.editing import editing
from runner.engine.runtime import Runtime
from runner.model.job import Job
from runner.model.problem import errors_in
from runner.plugins.fields import words
from runner.registry.draft import Draft
from runner.registry.entry import Entry
from runner.registry.validate import Registry, load_registry, validate
from runner.schedules.forms import Once
from runner.views.hooks import view_hooks


def _choice_of_jobs(function: Callable[..., None]) -> Any:
    names = job_argument("names", nargs=-1, required=False)
    tags = click.option("--tag", "tags", multiple=True, help="The jobs that have this tag.")
    everything = click.option("--all", "everything", is_flag=True, help="All jobs.")
    return names(tags(everything(function)))


@command("pause")
@_choice_of_jobs
@click.option("--until", metavar="TIME", help='Resume by itself then: "in 2h", "monday 9am".')
@json_option
def pause_command(
    names: tuple[str, ...],
    tags: tuple[str, ...],
    everything: bool,
    until: str | None,
    as_json: bool,
) -> None:
    """Pause jobs. Queued runs are cancelled; a running one goes on."""
    chosen = _named(names, tags, everything)
    with Runtime(current_home()) as runtime, editing(runtime) as draft:
        now = runtime.clock.now()
        before = cache(lambda: load_registry(runtime.home).require_usable())
        if tags or everything:
            # A job that is paused for good must not come back at the end of the others' pause.
            found = _with_tags(before(), tags)
            chosen |= {job.name: None for each, job in found if job.enabled or each.paused_until}
        if until is not None and not has_timed_pauses(draft):
            raise RunnerError(f'--until needs the runner\'s own field "{PAUSED_UNTIL}"')
        end_in = cache(lambda zone: end_of_pause(until or "", zone, now))
        for name in chosen:
            if until is None:
                draft.set_enabled(name, False)
            else:
                zone = (before().entry(name).as_read or before().settings).zone
                _pause_until(draft, name, end_in(zone))
    _report_pauses(
        [each for each in draft.result.entries if each.name in chosen], chosen, now, as_json
    )


def _pause_until(draft: Draft, name: str, end: str) -> None:
    """In place of any other pause."""
    for job in draft.all(name):
        job.pop("enabled", None)
        if draft.defaults.get("enabled") is not None:
            job["enabled"] = True
        job[PAUSED_UNTIL] = end


def _report_pauses(entries: list[Entry], names: dict[str, None], now: float, as_json: bool) -> None:
    ends = {}
    for entry in entries:
        if (job := entry.as_read) and (end := entry.paused_until):
            ends[job.name] = end, job.zone
            if isinstance(job.schedule, Once) and now < job.schedule.at < end:
                say(f'warning: "{job.name}" is due only in the pause, and will not run', err=True)
    if as_json:
        times = [{"job": name, "until": iso(*end)} for name, end in ends.items()]
        print_json({"paused": list(names), "resumes": times})
        return
    untils = {name: f" until {wall_time(*end)}" for name, end in ends.items()}
    lines = (f'Paused "{name}"{untils.get(name, "")}.' for name in names)
    say("\n".join(lines) or "There is no job to pause.")


@command("resume")
@_choice_of_jobs
@json_option
def resume_command(
    names: tuple[str, ...], tags: tuple[str, ...], everything: bool, as_json: bool
) -> None:
    """Resume paused jobs, from the current minute."""
    chosen, home = _named(names, tags, everything), current_home()
    with Runtime(home) as runtime, editing(runtime) as draft:
        if tags or everything:
            found = _with_tags(load_registry(home).require_usable(), tags)
            paused = [job.name for _, job in found if not job.enabled and job.name not in chosen]
            chosen |= dict.fromkeys(_fit_to_resume(home, draft, paused))
        for name in chosen:
            draft.set_enabled(name, True)
    if as_json:
        print_json({"resumed": list(chosen)})
    else:
        say("\n".join(f'Resumed "{name}".' for name in chosen) or "There is no job to resume.")
    for feature in view_hooks():
        for warning in feature.check_resumed(home, draft.result, set(chosen)):
            say(f"warning: {warning}", err=True)


def _fit_to_resume(home: Home, draft: Draft, names: list[str]) -> list[str]:
    """One invalid job must not keep all the others paused. Some mistakes show only on resuming."""
    trial = Draft(deepcopy(draft.document), home)
    for name in names:
        trial.set_enabled(name, True)
    entries = validate(trial.document, home).entries
    errors = {each.name: errors_in(each.problems)[0] for each in entries if not each.job}
    for name in filter(errors.__contains__, names):
        say(f'warning: "{name}" stays paused, since it is invalid: {errors[name]}', err=True)
    return [name for name in names if name not in errors]


def _named(names: tuple[str, ...], tags: tuple[str, ...], everything: bool) -> dict[str, None]:
    if everything == bool(names or tags):
        raise click.UsageError("name jobs or a --tag, or else give --all")
    return dict.fromkeys(name.strip() for name in names)


def _with_tags(registry: Registry, tags: tuple[str, ...]) -> list[tuple[Entry, Job]]:
    """The jobs that have any of the tags, valid or not. Without tags, all."""
    found = [(each, each.as_read) for each in registry.entries if each.name and each.as_read]
    known = {tag for _, job in found for tag in job.tags}
    wanted = {tag for each in tags for tag in words(each) or [each]}
    if unknown := sorted(wanted - known):
        hint = did_you_mean(unknown[0], known)
        raise RunnerError(f'nothing was changed: no job has the tag "{unknown[0]}"{hint}')
    return [(entry, job) for entry, job in found if not tags or wanted & set(job.tags)]
