"""`run` and `cancel`."""

import shlex
import sys
import time
from contextlib import suppress
from queue import Queue
from threading import Thread
from typing import Any, BinaryIO

import click

from runner.cli.runs import deliveries_in_words, outcome_in_words, usage_in_words
from runner.console.options import command, current_home, instant_of, job_argument, json_option
from runner.console.output import print_facts, print_json, say
from runner.engine.cancel import cancel
from runner.engine.history import entry_of
from runner.engine.manual import run_now
from runner.engine.runtime import Runtime
from runner.engine.watchdog import resume_stopped_workers
from runner.model.lifecycle import Status
from runner.registry.validate import load_registry
from runner.views.jobs import job_row
from runner.views.preview import preview

_MAX_WAITING_CHUNKS = 512


@command("run")
@job_argument()
@click.option("--slot", metavar="TIME", help="Run as if for this slot; it sets {date} and its kin.")
@click.option("--dry-run", is_flag=True, help="Show what would be started, and execute nothing.")
@click.option("--no-deliver", is_flag=True, help="Run, but send, save and remember nothing.")
@json_option
def run_command(name: str, slot: str | None, dry_run: bool, no_deliver: bool, as_json: bool) -> int:
    """Run a job now, as a tick would, and show its output."""
    home = current_home()
    registry = load_registry(home).require_usable()
    job = registry.job(name)
    instant = int(instant_of("--slot", slot, job.zone) if slot else time.time())
    if dry_run:
        (print_json if as_json else _print_preview)(preview(home, registry, job, instant))
        return 0

    streams = {} if as_json else {"stdout": sys.stdout, "stderr": sys.stderr}
    echo = {name: _Echo(stream.buffer) for name, stream in streams.items()}
    with Runtime(home, plugins=registry.plugins) as runtime:
        run_id = run_now(runtime, job, instant, echo, no_deliver)
        entry = entry_of(runtime.ledger, run_id)
        assert entry
        output = runtime.ledger.runs.logs(run_id, entry["attempt"]).get("output")
    if as_json:
        print_json({**entry, "output": output})
    else:
        for stream in echo.values():
            stream.close()
        facts = (
            f"run {run_id}: {outcome_in_words(entry)}",
            usage_in_words(entry),
            deliveries_in_words(entry),
        )
        say("; ".join(filter(None, facts)), err=True)
    runtime.wait_for_background()
    return 0 if entry["status"] in (Status.OK, Status.SKIPPED) else 1


class _Echo:
    """Writes from a thread, since a reader that stalls, like `less`, must not stall the timeout."""

    def __init__(self, stream: BinaryIO) -> None:
        self._descriptor = stream.fileno()
        self._last_byte = b"\n"
        self._waiting: Queue[bytes | None] = Queue()
        self._has_skipped = False
        self._writer = Thread(target=self._write, daemon=True)
        self._writer.start()

    def __call__(self, data: bytes) -> None:
        if data and self._waiting.qsize() < _MAX_WAITING_CHUNKS:
            self._last_byte = data[-1:]
            self._waiting.put(data)
        elif data:
            self._has_skipped = True

    def close(self) -> None:
        if self._has_skipped:
            self._waiting.put(b"\n[more came than could be shown; see `runner logs`]\n")
        elif self._last_byte != b"\n":
            self._waiting.put(b"\n")
        self._waiting.put(None)
        self._writer.join()

    def _write(self) -> None:
        with suppress(BrokenPipeError), open(self._descriptor, "wb", closefd=False) as stream:
            for data in iter(self._waiting.get, None):
                stream.write(data)
                stream.flush()


def _print_preview(facts: dict[str, Any]) -> None:
    def in_words(value: Any) -> object:
        if isinstance(value, dict):
            return "\n".join(f"{key}={each}" for key, each in value.items())
        return "\n".join(map(str, value)) if isinstance(value, list) else value

    facts["argv"] = facts["argv"] and shlex.join(facts["argv"])
    print_facts(
        ("command" if key == "argv" else key, in_words(each)) for key, each in facts.items()
    )


@command("cancel")
@job_argument()
@click.option("--force", is_flag=True, help="Write off a run whose host or queue does not answer.")
@json_option
def cancel_command(name: str, force: bool, as_json: bool) -> int:
    """Stop a job's running run, and drop its queued ones."""
    resume_stopped_workers(current_home())
    with Runtime(current_home()) as runtime:
        row = job_row(runtime.home, runtime.ledger, name)
        runs = cancel(runtime, row.id, force) if row else []
        entries = list(filter(None, (entry_of(runtime.ledger, run.id) for run in runs)))
    if as_json:
        print_json(entries)
    else:
        ended = [f"run {entry['id']}: {outcome_in_words(entry)}" for entry in entries]
        say("\n".join(ended) or f'"{name}" is not running.')
    return 0 if entries else 1
