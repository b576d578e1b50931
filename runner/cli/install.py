"""`install` and `uninstall`."""

import shutil
import sys
from collections.abc import Callable
from typing import Any

import click

from runner.cli.installers import Installer
from runner.cli.installers.cron import Cron
from runner.cli.installers.launchd import Launchd, LaunchdWorker
from runner.cli.installers.systemd import Systemd, SystemdListener, SystemdWorker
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
@click.option("--listen", is_flag=True, help="Instead, a socket that starts `runner listen`.")
@click.option("--port", type=click.IntRange(1, 65535), default=8766, help="For that socket.")
@click.option("--print", "only_print", is_flag=True, help="Print the entry; install nothing.")
@json_option
def install_command(
    worker: bool,
    queues: tuple[str, ...],
    listen: bool,
    port: int,
    only_print: bool,
    as_json: bool,
    **schedulers: bool,
) -> None:
    """Have cron, systemd or launchd call `runner tick` every minute.

    The default is launchd on macOS; elsewhere cron, or systemd if there is no crontab command.
    """
    chosen = [name for name, wanted in schedulers.items() if wanted]
    if listen and (worker or {*chosen} - {"systemd"}):
        raise click.UsageError("--listen needs systemd; elsewhere, keep `runner listen` running")
    chosen = chosen or [_default_scheduler(worker)]
    if len(chosen) > 1:
        raise click.UsageError("choose one scheduler")
    if worker != bool(queues):
        raise click.UsageError("--worker and --queue go together")
    if worker and chosen[0] not in WORKER_INSTALLERS:
        raise click.UsageError("cron cannot keep a worker alive; use --systemd or --launchd")
    home, notes = current_home(), []
    home.require_registry()
    installer: Installer
    if listen:
        installer, task = SystemdListener(home, port), f"takes webhooks on 127.0.0.1:{port}"
    elif worker:
        words = ["worker", *(f"--queue={queue}" for queue in queues)]
        installer = WORKER_INSTALLERS[chosen[0]](home, words)
        task = f"runs a worker for {home.root}"
    else:
        installer, task = INSTALLERS[chosen[0]](home), f"ticks {home.root} every minute"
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
        say("\n".join([f"{installer.name} now {task}.", *notes]))


def _default_scheduler(worker: bool) -> str:
    if sys.platform == "darwin":
        return "launchd"
    lacks_cron = shutil.which("systemctl") and not shutil.which("crontab")
    return "systemd" if worker or lacks_cron else "cron"


@command("uninstall")
@_scheduler_flags
@click.option("--worker", is_flag=True, help="The worker's service, instead of the tick.")
@click.option("--listen", is_flag=True, help="The webhooks' socket, instead of the tick.")
@json_option
def uninstall_command(worker: bool, listen: bool, as_json: bool, **schedulers: bool) -> None:
    """Undo `install`, for every scheduler unless one is named. The home is left as it is."""
    home, removed = current_home(), []
    kinds, task = (WORKER_INSTALLERS, "runs a worker for") if worker else (INSTALLERS, "ticks")
    if listen:
        kinds, task = {"systemd": SystemdListener}, "takes webhooks for"
    for name, kind in kinds.items():
        installer = kind(home)
        if (schedulers[name] or not any(schedulers.values())) and installer.is_installed():
            installer.uninstall()
            removed.append(name)
    if as_json:
        print_json({"removed": removed})
    else:
        lines = [f"{name} no longer {task} {home.root}" for name in removed]
        say("\n".join(lines) or f"Nothing was installed for {home.root}")
