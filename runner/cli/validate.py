"""`validate` and `schema`."""

import time

import click
import msgspec

from runner.base.errors import BrokenRegistry
from runner.base.home import Home
from runner.base.text import count
from runner.cli.disabled import disabled_plugins
from runner.console.options import command, current_home, json_option
from runner.console.output import print_json, say
from runner.model.problem import Problem, errors_in
from runner.plugins.loading import load_plugins
from runner.registry.schema import registry_schema
from runner.registry.validate import load_registry
from runner.secrets import Secrets
from runner.views.warnings import in_few_lines, job_warnings, ledger_warnings, settings_warnings


@command("validate")
@click.option("--strict", is_flag=True, help="Exit 1 on warnings too.")
@json_option
def validate_command(strict: bool, as_json: bool) -> int:
    """Check the registry, and report every mistake at once."""
    jobs, problems = _examine(current_home())
    errors = errors_in(problems)
    if as_json:
        print_json({"valid": not errors, "jobs": jobs, "problems": msgspec.to_builtins(problems)})
    else:
        print_problems(in_few_lines(problems))
        totals = (jobs, "job"), (len(errors), "error"), (len(problems) - len(errors), "warning")
        say(", ".join(count(*total) for total in totals))
    return 1 if (problems if strict else errors) else 0


def _examine(home: Home) -> tuple[int, list[Problem]]:
    try:
        registry = load_registry(home)
    except BrokenRegistry as error:
        return 0, [Problem(None, str(error))]
    secrets, now = Secrets(home, registry.settings), time.time()
    problems = registry.file_problems + settings_warnings(registry, secrets)
    for entry in registry.entries:
        problems += entry.problems + job_warnings(home, registry, entry, secrets, now)
    return len(registry.entries), problems + ledger_warnings(home, registry)


def print_problems(problems: list[Problem], *, err: bool = False) -> None:
    for problem in problems:
        say(f"{problem.severity}: {problem}", err=err)


@command("schema")
@json_option
def schema_command(as_json: bool) -> None:
    """Print the registry's JSON Schema, for your editor."""
    home = current_home()
    # Our own plugins are safe to load, and a registry may keep the fields of one that is disabled.
    print_json(registry_schema(load_plugins(home, disabled_plugins(home), all_built_ins=True)))
