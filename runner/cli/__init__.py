"""The command line. A command's module is imported only when that command is used."""

import os
import sys
from functools import cache
from importlib import import_module
from itertools import pairwise, takewhile
from types import ModuleType
from typing import TYPE_CHECKING

import click

from runner import __version__
from runner.base import deadline
from runner.base.errors import EXPECTED, complain, did_you_mean, explain
from runner.base.home import Home
from runner.console.options import current_home, home_option
from runner.locate import find_home
from runner.plugins.features import feature_modules

if TYPE_CHECKING:
    from runner.plugins.extensions import CliCommand

# Section of the help -> command -> the module of runner.cli that defines it.
SECTIONS = {
    "Set up": {
        "init": "init",
        "install": "install",
        "uninstall": "install",
        "doctor": "doctor",
        "plugins": "plugins",
        "new": "plugins",
        "completion": "completion",
    },
    "Edit": {
        "add": "edit",
        "edit": "edit",
        "remove": "edit",
        "pause": "pause",
        "resume": "pause",
        "validate": "validate",
        "schema": "validate",
    },
    "Run": {"tick": "tick", "run": "run", "cancel": "run", "send": "outbox"},
    "Look": {
        "status": "status",
        "why": "status",
        "list": "jobs",
        "show": "jobs",
        "plan": "plan",
        "history": "runs",
        "logs": "runs",
        "outbox": "outbox",
    },
}
_MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}
# A plugin may have had the name of any other feature's command first, and then keeps it.
_OLDER_THAN_ANY_PLUGIN = ("costs", "import", "audit")


def _commands_in(module: ModuleType) -> dict[str, click.Command]:
    defined = (each for each in vars(module).values() if isinstance(each, click.Command))
    return {str(command.name): command for command in defined}


def _from_features() -> dict[str, click.Command]:
    modules = feature_modules("commands")
    return {name: each for module in modules for name, each in _commands_in(module).items()}


def _from_plugins(ctx: click.Context) -> "dict[str, CliCommand]":
    from runner.plugins.extensions import CliCommand
    from runner.plugins.loading import load_plugins

    if "plugins" not in ctx.meta:
        # Pressing Tab must not run a home's code.
        home = None if ctx.resilient_parsing else _home_ahead(ctx)
        ctx.meta["plugins"] = load_plugins(home, _disabled(ctx))
    return dict(ctx.meta["plugins"].of(CliCommand))


def _home_ahead(ctx: click.Context) -> Home:
    """The home that the command will get. Its own `--home` has not been parsed yet."""
    return Home(find_home(ctx.meta.get("home ahead") or ctx.meta.get("home")))


def _disabled(ctx: click.Context) -> tuple[str, ...]:
    from runner.cli.disabled import disabled_plugins

    return disabled_plugins(_home_ahead(ctx))


@cache  # It changes the command, which a plugin may offer again.
def _with_operator(command: click.Command, name: str) -> click.Command:
    """A plugin's command takes `--home` like any other, and finds an Operator as `ctx.obj`."""
    for subcommand in getattr(command, "commands", {}).values():
        _with_operator(subcommand, subcommand.name)
    callback = command.callback

    def call(**parameters: object) -> object:
        from runner.views.operator import Operator

        click.get_current_context().obj = Operator(current_home())
        return callback and callback(**parameters)

    command.name = name
    command.callback = callback if isinstance(command, click.Group) else call
    return home_option(command)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in self.sections(ctx).values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _MODULES:
            command = _commands_in(import_module(f"runner.cli.{_MODULES[cmd_name]}"))[cmd_name]
            return command.with_flags(_disabled(ctx)) if hasattr(command, "with_flags") else command
        ours = _from_features().get(cmd_name)
        if ours and cmd_name in _OLDER_THAN_ANY_PLUGIN:
            return ours
        offered = _from_plugins(ctx).get(cmd_name)
        return _with_operator(offered(), cmd_name) if offered else ours

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        for word, following in pairwise([*takewhile("--".__ne__, args), ""]):
            if word.partition("=")[0] == "--home":
                ctx.meta["home ahead"] = word.partition("=")[2] or following
        if not (command := self.get_command(ctx, args[0])) and not ctx.resilient_parsing:
            hint = did_you_mean(args[0], self.list_commands(ctx))
            ctx.fail(f'there is no command "{args[0]}"{hint}')
        return args[0] if command else None, command, args[1:]

    def sections(self, ctx: click.Context) -> dict[str, list[str]]:
        sections = {title: list(names) for title, names in SECTIONS.items()}
        for module in feature_modules("commands"):
            sections[module.SECTION] += _commands_in(module)
        taken = {name for names in sections.values() for name in names}
        return sections | {"From plugins": [n for n in _from_plugins(ctx) if n not in taken]}

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in self.sections(ctx).items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(title):
                formatter.write_dl([(str(c.name), c.get_short_help_str(66)) for c in commands])

    def invoke(self, ctx: click.Context) -> None:
        """The one error boundary. A command returns its exit code, or None for 0."""
        try:
            ctx.exit(super().invoke(ctx) or 0)
        except BrokenPipeError:  # As in `runner history | head`.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(0)
        except EXPECTED as error:
            complain(explain(error))
            ctx.exit(1)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="tickrunner %(version)s")
@home_option
def cli() -> None:
    """Runs scripts and agents on a schedule, once each, with a record."""


def run_cli() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        cli(prog_name="runner")
    except SystemExit as ending:
        deadline.exit_soon(int(ending.code or 0))
        raise
