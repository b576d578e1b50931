"""The command line. A command's module is imported only when that command is used."""

import os
import sys
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

import click

from runner import __version__
from runner.cli.options import current_home, home_option
from runner.errors import EXPECTED, complain, did_you_mean, explain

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
        "pause": "edit",
        "resume": "edit",
        "validate": "validate",
        "schema": "validate",
        "import": "migrate",
        "audit": "migrate",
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
        "costs": "costs",
    },
}
_MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}


def _from_plugins(ctx: click.Context) -> "dict[str, CliCommand]":
    if "plugins" not in ctx.meta:
        from runner.plugins.loading import load_plugins

        # Pressing Tab must not run a home's code.
        home = None if ctx.resilient_parsing else current_home(ctx)
        ctx.meta["plugins"] = load_plugins(home)
    return dict(ctx.meta["plugins"].commands)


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
        return [*_MODULES, *(name for name in _from_plugins(ctx) if name not in _MODULES)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            offered = _from_plugins(ctx).get(cmd_name)
            return _with_operator(offered(), cmd_name) if offered else None
        defined = vars(import_module(f"runner.cli.{_MODULES[cmd_name]}")).values()
        return next(
            each for each in defined if isinstance(each, click.Command) and each.name == cmd_name
        )

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not (ctx.resilient_parsing or self.get_command(ctx, args[0])):
            hint = did_you_mean(args[0], self.list_commands(ctx))
            ctx.fail(f'there is no command "{args[0]}"{hint}')
        return super().resolve_command(ctx, args)

    def sections(self, ctx: click.Context) -> dict[str, list[str]]:
        others = {"From plugins": self.list_commands(ctx)[len(_MODULES) :]}
        return {title: list(names) for title, names in SECTIONS.items()} | others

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
    cli(prog_name="runner")
