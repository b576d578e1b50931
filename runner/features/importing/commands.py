"""`import` and `audit`."""

import shutil
from collections import Counter
from pathlib import Path
from typing import Any

import click

from runner.base.files import write_atomically
from runner.base.home import Home
from runner.base.text import count
from runner.console.options import command, current_home, json_option
from runner.console.output import print_json, print_table, say
from runner.engine.editing import editing
from runner.engine.runtime import Runtime
from runner.features.importing.audit import audit, foreign_subjects, own_subjects
from runner.features.importing.plan import Options, Plan
from runner.features.importing.reading import read_source
from runner.features.importing.rewrite import diff, rewrite
from runner.features.importing.source import Candidate, Source
from runner.model.problem import errors_in
from runner.registry.document import read_document
from runner.registry.draft import back_up
from runner.registry.new_home import create_home
from runner.registry.validate import validate
from runner.secrets import Secrets

SECTION = "Edit"
_format_option = click.option("--from", "format", metavar="FORMAT", help="If it is not recognised.")


@command("import")
@click.argument("source", type=click.Path(allow_dash=True))
@_format_option
@click.option("--write", is_flag=True, help="Back up the registry, and add the jobs.")
@click.option("--paused", is_flag=True, help="Bring every job in paused.")
@click.option("--timezone", metavar="ZONE", help="The zone of the jobs that name none.")
@click.option("--model", metavar="PROVIDER:NAME", help="For the jobs whose model is unknown.")
@click.option("--deliver", metavar="TARGET", help="For the jobs whose route is unknown.")
@json_option
def import_command(
    source: str, format: str | None, write: bool, timezone: str | None, as_json: bool, **chosen: Any
) -> None:
    """Preview, or add, another scheduler's jobs (SOURCE - is stdin)."""
    home, options, backup = current_home(), Options(timezone=timezone, **chosen), None
    document = _document(home)
    _check_options(home, document, timezone, options)
    registry, origin = validate(document, home).require_usable(), _source(home, source, timezone)
    format, candidates = read_source(origin, format, registry.plugins)
    if write:
        create_home(home, with_example=False)
        with Runtime(home) as runtime, editing(runtime) as draft:
            plan = Plan(home, draft.document, format, candidates, options)
            backup = back_up(home) if plan.incoming else None
            _copy_files(home, plan)
            for job in plan.replaced:
                draft.remove(job["name"])
            for job in plan.jobs():
                draft.add(job)
    else:
        plan = Plan(home, document, format, candidates, options)

    needed = {name for each in plan.incoming for name in each.variables}
    report = {
        "format": format,
        "written": write,
        "backup": backup and str(backup),
        "variables": sorted(needed - Secrets(home, registry.settings).from_file.keys()),
        "notes": origin.notes,
        "jobs": list(map(_account, candidates)),
    }
    (print_json if as_json else _print_import)(report)


def _document(home: Home) -> dict[str, Any]:
    return read_document(home.registry) if home.registry.exists() else {"jobs": []}


def _source(home: Home, named: str, timezone: str | None = None) -> Source:
    return Source(None if named == "-" else Path(named).absolute(), home.host_zone_name(), timezone)


def _folder_of(source: Source) -> Path:
    """The other scheduler's home, which keeps its store in cron/ or state/."""
    if not source.path or source.is_folder:
        return source.path or Path.cwd()
    folder = source.path.parent
    return folder.parent if folder.name in ("cron", "state") else folder


def _check_options(
    home: Home, document: dict[str, Any], zone: str | None, options: Options
) -> None:
    trial = {"name": "trial", "prompt": "trial", "enabled": False, "timezone": zone}
    trial |= {"model": options.model, "deliver": options.deliver}
    [entry] = validate(document | {"jobs": [trial]}, home).entries
    for error in errors_in(entry.problems):
        if error.field in ("timezone", "model", "deliver"):
            raise click.BadParameter(error.message, param_hint=f"--{error.field}")


def _copy_files(home: Home, plan: Plan) -> None:
    for place, file in {k: v for each in plan.incoming for k, v in each.files.items()}.items():
        if not (copy := home.root / place).exists():
            write_atomically(copy, file.read_bytes())
            shutil.copymode(file, copy)


def _account(each: Candidate) -> dict[str, Any]:
    refusal = each.skipped or each.rejected
    notes = [refusal] if refusal else [*each.needs.values(), *each.notes]
    return {"source": each.source, "name": each.name, "result": each.result, "notes": notes}


def _print_jobs(jobs: list[dict[str, Any]]) -> None:
    """A note that several jobs share is printed once, under a number."""
    uses = Counter(note for job in jobs for note in dict.fromkeys(job["notes"]))
    shared = {note: n for n, note in enumerate((note for note in uses if uses[note] > 1), 1)}
    for job in jobs:
        numbers = sorted({shared[note] for note in job["notes"] if note in shared})
        marks = f"  {numbers}" if numbers else ""
        say(f"{job['result'].replace('_', ' '):16} {job['name']}{marks}")
        for note in job["notes"]:
            if note not in shared:
                say(f"{'':18} - {note}")
    if shared:
        say("")
    for note, number in shared.items():
        say(f"[{number}] {count(uses[note], 'job')}: {note}")


def _print_import(report: dict[str, Any]) -> None:
    _print_jobs(report["jobs"])
    results = Counter(job["result"].replace("_", " ") for job in report["jobs"])
    totals = "".join(f", {number} {result}" for result, number in sorted(results.items()))
    lines = [
        f"\n{count(len(report['jobs']), 'job')} from {report['format']}{totals}.",
        *report["notes"],
    ]
    if report["variables"]:
        lines.append(
            f"Secrets are never copied. Set these in .env: {', '.join(report['variables'])}"
        )
    if "needs attention" in results:
        lines.append("A job that needs attention comes in paused: settle it, then `runner resume`.")
    if not report["written"]:
        lines.append("This is a preview. Add --write to apply it.")
    elif report["backup"]:
        lines.append(f"Written. The registry as it was is in {report['backup']}.")
    say("\n".join([*lines, "Stop the old scheduler's jobs, or they will run twice."]))


@command("audit")
@click.argument("source", required=False, type=click.Path(allow_dash=True))
@_format_option
@click.option("--legacy", multiple=True, metavar="TEXT", help="Default: .hermes and .openclaw.")
@click.option("--rewrite", "pairs", multiple=True, metavar="OLD=NEW", help="Show this as a diff.")
@click.option("--write", is_flag=True, help="Apply --rewrite, after a backup.")
@json_option
def audit_command(
    source: str | None,
    format: str | None,
    legacy: tuple[str, ...],
    pairs: tuple[str, ...],
    write: bool,
    as_json: bool,
) -> int:
    """Find legacy paths, literal secrets and wasteful prompts.

    It looks at this home's jobs, or at those in SOURCE.
    """
    home = current_home()
    if (source and pairs) or (write and not pairs) or "" in legacy:
        raise click.UsageError(
            "--write needs --rewrite, which changes no SOURCE; --legacy needs text"
        )
    if not source:
        home.require_registry()
    changes = _rewrite(home, pairs, write) if pairs else []
    document = _document(home)
    plugins = validate(document, home).plugins
    if source and not Path(source).resolve().is_relative_to(home.registry):
        origin = _source(home, source)
        subjects = foreign_subjects(read_source(origin, format, plugins)[1], _folder_of(origin))
    else:
        subjects = own_subjects(home, document)
    report = audit(subjects, legacy, plugins)
    if as_json:
        print_json(report | ({"diff": "\n".join(changes), "written": write} if pairs else {}))
    else:
        _print_audit(report)
    if pairs and not as_json:
        ending = "Written." if write else "Add --write to apply this."
        say("\n".join(["", *changes, ending]) if changes else "There is nothing to rewrite.")
    return int(any(each["severity"] == "safety" for each in report["findings"]))


def _rewrite(home: Home, given: tuple[str, ...], write: bool) -> list[str]:
    if not all(text.find("=") > 0 for text in given):
        raise click.BadParameter("expected OLD=NEW", param_hint="--rewrite")
    pairs = [(old, new) for old, _, new in (text.partition("=") for text in given)]
    if not write:
        return list(diff(home, rewrite(home, read_document(home.registry), pairs)))
    with Runtime(home) as runtime, editing(runtime) as draft:
        draft.must_be_valid.update(job.name for job in validate(draft.document, home).jobs)
        changes = rewrite(home, draft.document, pairs)
        for file in changes:
            back_up(home, file)
    for file in changes.keys() - {home.registry}:
        write_atomically(file, changes[file][1])
    return list(diff(home, changes))


def _print_audit(report: dict[str, Any]) -> None:
    findings = sorted(report["findings"], key=lambda each: each["severity"] != "safety")
    if findings:
        rows = ([each[key] for key in ("severity", "job", "message")] for each in findings)
        print_table(("", "JOB", "FINDING"), rows)
    legacy = report["legacy"]
    say(
        f"{count(report['jobs'], 'job')}, {report['no_agent']} no_agent; {legacy['total']} with "
        f"legacy references: {legacy['enabled']} enabled, {legacy['paused']} paused"
    )
