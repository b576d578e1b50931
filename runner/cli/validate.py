"""`validate` and `schema`."""

import time

import click
import msgspec

from runner.cli.options import command, current_home, json_option
from runner.cli.output import count, print_json, say
from runner.errors import BrokenRegistry
from runner.home import Home
from runner.plugins.loading import load_plugins
from runner.registry.advice import advise, advise_on_settings, in_few_lines
from runner.registry.model import Problem, errors_in
from runner.registry.schema import registry_schema
from runner.registry.validate import load_registry
from runner.secrets import Secrets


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
    problems = registry.file_problems + advise_on_settings(registry, secrets)
    for entry in registry.entries:
        problems += entry.problems + advise(home, registry, entry, secrets, now)
    return len(registry.entries), problems


def print_problems(problems: list[Problem], *, err: bool = False) -> None:
    for problem in problems:
        say(f"{problem.severity}: {problem}", err=err)


@command("schema")
@json_option
def schema_command(as_json: bool) -> None:
    """Print the registry's JSON Schema, for your editor."""
    print_json(registry_schema(load_plugins(current_home())))
