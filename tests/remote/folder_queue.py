"""A drop-in dispatch plugin whose queue is a folder beside the homes, with a file for each state.

`runner serve` performs the waiting runs on the home that it is called in, and then ends.
"""

from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from urllib.parse import quote, unquote

from runner.api import Host, Progress, cli_command, hookimpl, write_atomically

QUEUES = Path(__file__).parents[2] / "queues"


@hookimpl
def runner_dispatch(orders):
    return {order.key: _place(order) for order in orders}


def _place(order):
    folder = QUEUES / order.queue / quote(order.key, safe="")
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / "report").exists():
        report = (folder / "report").read_bytes()
        return Progress("done", (folder / "host").read_text(), report=report)
    if (folder / "host").exists():
        if order.stop == "now":
            (folder / "stop").touch()
        return Progress("running", (folder / "host").read_text())
    if order.stop:
        (folder / "errand").unlink(missing_ok=True)
        return Progress("withdrawn")
    write_atomically(folder / "errand", order.errand)
    return Progress("no_worker")


@cli_command("serve")
def serve():
    import click

    @click.command()
    @click.argument("queue")
    @click.pass_obj
    def command(operator, queue):
        with Host(operator.home) as host:
            for errand in sorted(QUEUES.glob(f"{queue}/*/errand")):
                if not (errand.parent / "host").exists():
                    write_atomically(errand.parent / "host", operator.home.name.encode())
                    _perform(host, errand.parent)

    return command


def _perform(host, folder):
    key = unquote(folder.name)
    with ThreadPoolExecutor(1) as pool:
        attempt = pool.submit(host.perform, key, (folder / "errand").read_bytes())
        while not wait([attempt], timeout=0.02).done:
            if (folder / "stop").exists():
                host.cancel(key)
    write_atomically(folder / "report", attempt.result())
    host.forget(key)
