"""`add`, `edit` and `remove`."""

from itertools import islice
from typing import Any

import click

from runner.base.errors import RunnerError, did_you_mean
from runner.base.times import wall_time
from runner.cli.job_flags import JobCommand, fields_from, is_mapping
from runner.cli.typed_times import resolve_times
from runner.cli.validate import print_problems
from runner.console.options import command, current_home, job_argument, json_option
from runner.console.output import print_json, say
from runner.engine.editing import editing
from runner.engine.runtime import Runtime
from runner.registry.validate import Registry
from runner.views.jobs import job_summary, next_slots, schedule_in_words
from runner.views.warnings import job_warnings


@command("add", cls=JobCommand)
@click.argument("name")
@json_option
def add_command(name: str, as_json: bool, **flags: Any) -> None:
    """Add a job, and show when it will run.

    \b
    runner add backup --schedule "0 3 * * *" --script backup.sh
    runner add call --schedule "tomorrow 9am" --command "echo Call Ada" --deliver telegram
    runner add site --schedule "every 5m" --collector http_check --param url=https://example.com
    """
    name = name.strip()
    with Runtime(current_home()) as runtime:
        with editing(runtime) as draft:
            job = {"name": name} | fields_from(flags)
            draft.add(job)
            resolve_times(draft, job, job.keys(), runtime.clock.now())
            draft.must_have_a_slot.add(name)
        _report(runtime, draft.result, "Added", name, as_json)


@command("edit", cls=JobCommand)
@job_argument()
@click.option("--unset", multiple=True, metavar="FIELD", help="Drop a field, or params.KEY.")
@click.option("--rename", metavar="NAME", help="Rename the job; it keeps its history and state.")
@click.option("--reset-checkpoint", is_flag=True, help="Forget the job's checkpoint.")
@json_option
def edit_command(
    name: str,
    unset: tuple[str, ...],
    rename: str | None,
    reset_checkpoint: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Change a job's fields. The others stay as they are."""
    name, changes = name.strip(), fields_from(flags)
    new_name = name if rename is None else rename.strip()
    if not (changes or unset or rename is not None or reset_checkpoint):
        raise click.UsageError("name something to change")
    if "name" in changes:
        raise click.UsageError("use --rename, which keeps the job's history")
    with Runtime(current_home()) as runtime:
        with editing(runtime) as draft:
            job = draft.one(name)
            if "schedule" in changes:
                draft.must_have_a_slot.add(name)
            for path in unset:
                _unset(job, path)
            if "enabled" in changes:
                draft.set_enabled(name, changes["enabled"])
            for field, value in changes.items():
                merges = is_mapping(field) and isinstance(job.get(field), dict)
                job[field] = job[field] | value if merges and isinstance(value, dict) else value
            resolve_times(draft, job, changes.keys(), runtime.clock.now())
            if reset_checkpoint:
                draft.checkpoints_to_reset.append(name)
            draft.rename(name, new_name)
        _report(runtime, draft.result, "Changed", new_name, as_json)


def _unset(job: dict[str, Any], path: str) -> None:
    field, dot, key = path.partition(".")
    holder, key = (job.get(field), key) if dot else (job, field)
    if not (isinstance(holder, dict) and key in holder):
        raise RunnerError(f'the job has no "{path}"{did_you_mean(path, job)}')
    del holder[key]


def _report(runtime: Runtime, registry: Registry, verb: str, name: str, as_json: bool) -> None:
    entry, job, now = registry.entry(name), registry.job(name), runtime.clock.now()
    warnings = entry.problems + job_warnings(runtime.home, registry, entry, runtime.secrets(), now)
    print_problems(warnings, err=True)
    if as_json:
        print_json(job_summary(entry, runtime.ledger, now))
        return
    until = f" until {wall_time(entry.paused_until, job.zone)}" if entry.paused_until else ""
    paused = "" if job.enabled else f" (paused{until})"
    say(f'{verb} "{name}": {schedule_in_words(job)}{paused}')
    for slot in islice(next_slots(job, runtime.ledger, now), 3):
        say(f"  {wall_time(slot, job.zone)}")


@command("remove")
@job_argument("names", nargs=-1, required=True)
@click.option("--force", is_flag=True, help="Even if other jobs depend on them.")
@json_option
def remove_command(names: tuple[str, ...], force: bool, as_json: bool) -> None:
    """Remove jobs. Their history stays until retention takes it."""

    gone = list(dict.fromkeys(name.strip() for name in names))
    with Runtime(current_home()) as runtime, editing(runtime) as draft:
        for name in gone:
            draft.remove(name)
            left = [each for each in draft.dependants_of(name) if each not in gone]
            listed = ", ".join(f'"{each}"' for each in left)
            if left and not force:
                raise RunnerError(
                    f'nothing was removed: "{name}" is needed by {listed}; '
                    "edit or remove those too, or add --force"
                )
            if left:
                say(f'warning: without "{name}", these are invalid: {listed}', err=True)
    if as_json:
        print_json({"removed": gone})
    else:
        say("\n".join(f'Removed "{name}".' for name in gone))
