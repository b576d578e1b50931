"""`run` and `cancel`."""

import shlex
import sys
import time
from contextlib import suppress
from datetime import date
from queue import Queue
from threading import Thread
from typing import Any, BinaryIO

import click
import msgspec

from runner.cli.job_flags import overrides_from
from runner.cli.runs import deliveries_in_words, outcome_in_words, usage_in_words
from runner.console.options import ID, command, current_home, instant_of, job_argument, json_option
from runner.console.output import print_facts, print_json, say
from runner.engine.cancel import cancel
from runner.engine.history import entry_of
from runner.engine.manual import get_ready, run_again, run_now
from runner.engine.runtime import Runtime
from runner.engine.watchdog import resume_stopped_workers
from runner.model.job import Job
from runner.model.lifecycle import Status
from runner.model.run import Trigger
from runner.model.slots import is_superseded, slots_of_days
from runner.registry.validate import load_registry
from runner.secrets import fields_without_secrets
from runner.views.jobs import job_row
from runner.views.overrides import with_overrides
from runner.views.preview import preview

_MAX_WAITING_CHUNKS = 512


@command("run")
@job_argument()
@click.option("--slot", metavar="TIME", help="Run as if for this slot, or for this day's first.")
@click.option("--again", type=ID, metavar="ID", help="Repeat this run, for its slot or event.")
@click.option("--dry-run", is_flag=True, help="Show what would be started, and execute nothing.")
@click.option("--no-deliver", is_flag=True, help="Run, but send, save and remember nothing.")
@click.option("--param", "params", multiple=True, metavar="KEY=VALUE", help="For this run only.")
@click.option("--env", multiple=True, metavar="KEY=VALUE", help="For this run only.")
@click.option("--arg", "args", multiple=True, metavar="VALUE", help="In place of the job's args.")
@click.option("--prompt", metavar="TEXT", help="In place of the job's prompt.")
@json_option
def run_command(
    name: str,
    slot: str | None,
    again: int | None,
    dry_run: bool,
    no_deliver: bool,
    as_json: bool,
    **flags: Any,
) -> int:
    """Run a job now, as a tick would, and show its output."""
    home, overrides = current_home(), overrides_from(flags)
    if again and (slot or dry_run or no_deliver or overrides):
        raise click.UsageError("--again repeats a run as it was, and goes only with --json")
    registry = load_registry(home).require_usable()
    job = with_overrides(home, registry.job(name), overrides)
    instant = _slot_named(slot, job) if slot else int(time.time())
    if dry_run:
        facts = preview(home, registry, job, instant, bool(overrides))
        (print_json if as_json else _print_preview)(facts)
        return 0

    streams = {} if as_json else {"stdout": sys.stdout, "stderr": sys.stderr}
    echo = {name: _Echo(stream.buffer) for name, stream in streams.items()}
    with Runtime(home, plugins=registry.plugins) as runtime:
        get_ready(runtime)
        is_past = bool(slot) and is_superseded(job, instant, runtime.ledger.present(time.time()))
        kind = {
            "record_only": no_deliver,
            "is_past": is_past,
            **_as_stored(runtime, job, overrides),
        }
        if again:
            run_id = run_again(runtime, job, again, echo)
        else:
            run_id = run_now(runtime, job, instant, echo, Trigger.MANUAL, **kind)
        entry = entry_of(runtime.ledger, run_id)
        assert entry
        output = runtime.ledger.runs.logs(run_id, entry["attempt"]).get("output")
    if as_json:
        print_json({**entry, "output": output})
    else:
        for stream in echo.values():
            stream.close()
        words = (
            f"run {run_id}: {outcome_in_words(entry)}",
            usage_in_words(entry),
            deliveries_in_words(entry),
        )
        say("; ".join(filter(None, words)), err=True)
    runtime.wait_for_background()
    return 0 if entry["status"] in (Status.OK, Status.SKIPPED) else 1


def _slot_named(text: str, job: Job) -> int:
    """A bare date means that day's first slot, or its midnight if it has none."""
    instant = int(instant_of("--slot", text, job.zone))
    with suppress(ValueError):
        return next(slots_of_days(job, *[date.fromisoformat(text.strip())] * 2), instant)
    return instant


def _as_stored(runtime: Runtime, job: Job, overrides: dict[str, Any]) -> dict[str, bytes]:
    if not overrides:
        return {}
    shown = fields_without_secrets(overrides, runtime.secrets().redactor)
    return {"overrides": msgspec.json.encode(shown), "spec": msgspec.json.encode(job)}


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
@click.option("--run", "only", type=ID, metavar="ID", help="Only this run.")
@click.option("--force", is_flag=True, help="Write off a run whose host or queue does not answer.")
@json_option
def cancel_command(name: str, only: int | None, force: bool, as_json: bool) -> int:
    """Stop a job's running run, and drop its queued ones."""
    resume_stopped_workers(current_home())
    with Runtime(current_home()) as runtime:
        row = job_row(runtime.home, runtime.ledger, name)
        runs = cancel(runtime, row.id, force, only) if row else []
        entries = list(filter(None, (entry_of(runtime.ledger, run.id) for run in runs)))
    if as_json:
        print_json(entries)
    else:
        ended = [f"run {entry['id']}: {outcome_in_words(entry)}" for entry in entries]
        subject = f'Run {only} of "{name}"' if only else f'"{name}"'
        say("\n".join(ended) or f"{subject} is not running.")
    return 0 if entries else 1
