"""The command line. A command's module is imported only when that command is used."""

import os
import sys
from importlib import import_module

import click

from runner import __version__
from runner.cli.options import home_option
from runner.errors import EXPECTED, complain, did_you_mean, explain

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


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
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

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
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
