"""`install` and `uninstall`."""

import shutil
import sys
from collections.abc import Callable
from typing import Any

import click

from runner.cli.options import command, current_home, json_option
from runner.cli.output import print_json, say
from runner.installers import Installer
from runner.installers.cron import Cron
from runner.installers.launchd import Launchd
from runner.installers.systemd import Systemd

INSTALLERS: dict[str, Callable[..., Installer]] = {
    "cron": Cron,
    "systemd": Systemd,
    "launchd": Launchd,
}


def _scheduler_flags(function: Callable[..., Any]) -> Callable[..., Any]:
    for name in reversed(INSTALLERS):
        function = click.option(f"--{name}", is_flag=True, help=f"With {name}.")(function)
    return function


@command("install")
@_scheduler_flags
@click.option("--print", "only_print", is_flag=True, help="Print the entry; install nothing.")
@json_option
def install_command(only_print: bool, as_json: bool, **schedulers: bool) -> None:
    """Have cron, systemd or launchd call `runner tick` every minute.

    The default is launchd on macOS; elsewhere cron, or systemd if there is no crontab command.
    """
    chosen = [name for name, wanted in schedulers.items() if wanted] or [_default_scheduler()]
    if len(chosen) > 1:
        raise click.UsageError("choose one scheduler")
    home = current_home()
    home.require_registry()
    installer, notes = INSTALLERS[chosen[0]](home), []
    entries = installer.entries()
    if not only_print:
        home.prepare()
        notes = installer.install()

    if as_json:
        print_json({"scheduler": installer.name, "entries": entries, "notes": notes})
    elif only_print:
        for place, text in entries.items():
            click.echo(text if len(entries) == 1 else f"# {place}\n{text}\n", nl=False)
    else:
        say("\n".join([f"{installer.name} now ticks {home.root} every minute.", *notes]))


def _default_scheduler() -> str:
    if sys.platform == "darwin":
        return "launchd"
    return "systemd" if shutil.which("systemctl") and not shutil.which("crontab") else "cron"


@command("uninstall")
@_scheduler_flags
@json_option
def uninstall_command(as_json: bool, **schedulers: bool) -> None:
    """Undo `install`, for every scheduler unless one is named. The home is left as it is."""
    home, removed = current_home(), []
    for name in [name for name, wanted in schedulers.items() if wanted] or INSTALLERS:
        installer = INSTALLERS[name](home)
        if installer.is_installed():
            installer.uninstall()
            removed.append(name)
    if as_json:
        print_json({"removed": removed})
    else:
        lines = [f"{name} no longer ticks {home.root}" for name in removed]
        say("\n".join(lines) or f"Nothing was installed for {home.root}")
