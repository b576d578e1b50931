"""`install` and `uninstall`."""

import shutil
import sys
from collections.abc import Callable
from typing import Any

import click

from runner.cli.installers import Installer
from runner.cli.installers.cron import Cron
from runner.cli.installers.launchd import Launchd, LaunchdWorker
from runner.cli.installers.systemd import Systemd, SystemdWorker
from runner.console.options import command, current_home, json_option
from runner.console.output import print_json, say

INSTALLERS: dict[str, Callable[..., Installer]] = {
    "cron": Cron,
    "systemd": Systemd,
    "launchd": Launchd,
}
WORKER_INSTALLERS: dict[str, Callable[..., Installer]] = {
    "systemd": SystemdWorker,
    "launchd": LaunchdWorker,
}


def _queue(name: str) -> str:
    from runner.api import parse_queue

    return parse_queue(name)


def _scheduler_flags(function: Callable[..., Any]) -> Callable[..., Any]:
    for name in reversed(INSTALLERS):
        function = click.option(f"--{name}", is_flag=True, help=f"With {name}.")(function)
    return function


@command("install")
@_scheduler_flags
@click.option("--worker", is_flag=True, help="Instead, a service that keeps `runner worker` alive.")
@click.option(
    "--queue", "queues", type=_queue, metavar="NAME", multiple=True, help="For that worker."
)
@click.option("--print", "only_print", is_flag=True, help="Print the entry; install nothing.")
@json_option
def install_command(
    worker: bool, queues: tuple[str, ...], only_print: bool, as_json: bool, **schedulers: bool
) -> None:
    """Have cron, systemd or launchd call `runner tick` every minute.

    The default is launchd on macOS; elsewhere cron, or systemd if there is no crontab command.
    """
    chosen = [name for name, wanted in schedulers.items() if wanted] or [_default_scheduler(worker)]
    if len(chosen) > 1:
        raise click.UsageError("choose one scheduler")
    if worker != bool(queues):
        raise click.UsageError("--worker and --queue go together")
    if worker and chosen[0] not in WORKER_INSTALLERS:
        raise click.UsageError("cron cannot keep a worker alive; use --systemd or --launchd")
    home, notes = current_home(), []
    home.require_registry()
    if worker:
        words = ["worker", *(f"--queue={queue}" for queue in queues)]
        installer = WORKER_INSTALLERS[chosen[0]](home, words)
    else:
        installer = INSTALLERS[chosen[0]](home)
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
        task = f"runs a worker for {home.root}" if worker else f"ticks {home.root} every minute"
        say("\n".join([f"{installer.name} now {task}.", *notes]))


def _default_scheduler(worker: bool) -> str:
    if sys.platform == "darwin":
        return "launchd"
    lacks_cron = shutil.which("systemctl") and not shutil.which("crontab")
    return "systemd" if worker or lacks_cron else "cron"


@command("uninstall")
@_scheduler_flags
@click.option("--worker", is_flag=True, help="The worker's service, instead of the tick.")
@json_option
def uninstall_command(worker: bool, as_json: bool, **schedulers: bool) -> None:
    """Undo `install`, for every scheduler unless one is named. The home is left as it is."""
    home, removed = current_home(), []
    for name, kind in (WORKER_INSTALLERS if worker else INSTALLERS).items():
        installer = kind(home)
        if (schedulers[name] or not any(schedulers.values())) and installer.is_installed():
            installer.uninstall()
            removed.append(name)
    if as_json:
        print_json({"removed": removed})
    else:
        task = "runs a worker for" if worker else "ticks"
        lines = [f"{name} no longer {task} {home.root}" for name in removed]
        say("\n".join(lines) or f"Nothing was installed for {home.root}")
