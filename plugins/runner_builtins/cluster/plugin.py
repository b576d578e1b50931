"""`database_url`, the dispatch hook and `runner worker`."""

from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from runner.api import (
    Finding,
    Job,
    Order,
    Problem,
    Progress,
    Setting,
    Settings,
    Target,
    cli_command,
    hookimpl,
    import_extra,
    parse_queue,
)

if TYPE_CHECKING:
    from click import Command

    from runner.api import Operator


def _check_url(url: str) -> str:
    if not url.strip().startswith(("postgresql://", "postgres://", "${")):
        raise ValueError("expected postgresql://…, or better ${DATABASE_URL} with the URL in .env")
    return url.strip()


database_url = Setting("database_url", str, "The PostgreSQL database of the queues.", _check_url)


def _part(name: str) -> Any:
    return import_extra(f"runner_builtins.cluster.{name}", "cluster")


@hookimpl
def runner_check_job(job: Job, settings: Settings) -> Iterator[Problem]:
    if job.queue and "database_url" not in settings.fields:
        yield Problem("queue", 'needs "database_url" in settings')
    elif job.queue and not find_spec("procrastinate"):
        yield Problem("queue", 'its runs wait until the extra "cluster" is installed', "warning")


@hookimpl
def runner_dispatch(orders: list[Order], target: Target) -> Mapping[str, Progress]:
    return dict(_part("dispatch").dispatch(orders, target))


@hookimpl
def runner_diagnose(target: Target, jobs: list[Job]) -> Iterator[Finding]:
    if "database_url" not in target.settings.fields:
        return
    listeners = _part("dispatch").listeners(target)
    yield Finding("database", "ok", "it answers")
    for queue in sorted({job.queue for job in jobs if job.queue and job.enabled} | {*listeners}):
        if queue in listeners:
            yield Finding("queue", "ok", f"{queue}: {', '.join(listeners[queue])}")
        else:
            advice = f"start `runner worker --queue {queue}` on its host"
            yield Finding("queue", "error", f"{queue}: no worker listens; {advice}")


@cli_command("worker")
def worker() -> "Command":
    import socket

    import click

    @click.command()
    @click.option(
        "--queue",
        "queues",
        type=parse_queue,
        metavar="NAME",
        multiple=True,
        required=True,
        help="A queue to take runs from. Repeat it for more.",
    )
    @click.option("--name", help="What history calls this host. Default: its host name.")
    @click.pass_obj
    def command(operator: "Operator", queues: tuple[str, ...], name: str | None) -> None:
        """Run the jobs that another host sends to a queue."""
        _part("worker").serve(operator.home, list(queues), name or socket.gethostname())

    return command
