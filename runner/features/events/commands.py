"""`trigger`, `retry` and `listen`."""

import os
import sys
from contextlib import suppress

import click

from runner.base.errors import BrokenRegistry, RunnerError
from runner.base.extras import import_extra
from runner.base.times import FOREVER, MINUTE, parse_duration
from runner.console.options import ID, command, current_home, job_argument, json_option
from runner.console.output import print_json, say
from runner.engine.history import entry_of
from runner.engine.manual import enter_again, get_ready, run_entered
from runner.engine.pool import start_workers
from runner.engine.queue import workers_for_runs
from runner.engine.runtime import Runtime
from runner.engine.sync import refresh
from runner.features.events import failures
from runner.features.events.intake import accept, data_in
from runner.ledger.jobs import JobState
from runner.model.decisions import MAX_EVENT_BYTES
from runner.model.lifecycle import LIVE, Status
from runner.registry.validate import load_registry

SECTION = "Run"
PORT = 8766


@command("trigger")
@job_argument()
@click.option("--key", help="The same key never runs the job twice. Default: a new one.")
@click.option("--data", metavar="TEXT", help="Text or JSON for the run; - reads standard input.")
@json_option
def trigger_command(name: str, key: str | None, data: str | None, as_json: bool) -> None:
    """Store an event for a job, and start its run in the background."""
    body = sys.stdin.buffer.read(MAX_EVENT_BYTES + 1) if data == "-" else os.fsencode(data or "")
    with Runtime(current_home()) as runtime:
        with suppress(BrokenRegistry):  # As for a tick, the last good copy holds.
            refresh(runtime)
        row = runtime.ledger.jobs.named(name := name.strip())
        if not (row and row.spec and row.state != JobState.REMOVED):
            load_registry(runtime.home).job(name)  # It says what is wrong with the name or the job.
        stored = accept(runtime, name, "trigger", key, data_in(body))
        start_workers(runtime, workers_for_runs(runtime))
    if as_json:
        print_json(stored)
    elif stored["duplicate"]:
        say(f'"{name}" has had the key "{key}" before, and does not run again.')
    else:
        waits = " It waits until the job is valid." * bool(row and row.state == JobState.INVALID)
        say(f"Stored as run {stored['id']}.{waits}")


@command("retry")
@click.argument("run_id", metavar="ID", type=ID)
@click.option("--dismiss", is_flag=True, help="Instead, stop listing its event as failed.")
@json_option
def retry_command(run_id: int, dismiss: bool, as_json: bool) -> int:
    """Run a job again with the event of a run that did not succeed."""
    home = current_home()
    registry = load_registry(home).require_usable()
    with Runtime(home, plugins=registry.plugins) as runtime:
        ledger = runtime.ledger
        earlier = ledger.runs.get(run_id) if ledger.runs.exists(run_id) else None
        if not (earlier and ledger.runs.payload(run_id)) or earlier.status in (Status.OK, *LIVE):
            raise RunnerError(f"run {run_id} is not an event's run that has ended without success")
        if dismiss:
            with ledger.transaction() as tx:
                failures.dismiss(runtime, tx, earlier)
        else:
            job, now = registry.job(ledger.jobs.get(earlier.job_id).name), runtime.clock.now()
            get_ready(runtime)
            run_id = run_entered(runtime, job, lambda tx: enter_again(tx, earlier, job, now), {})
        entry = entry_of(ledger, run_id)
    runtime.wait_for_background()
    assert entry
    if as_json:
        print_json(entry)
    else:
        ending = ": ".join(filter(None, (entry["status"], entry["reason"])))
        say(f"Dismissed run {run_id}." if dismiss else f"run {run_id}: {ending}")
    return 0 if dismiss or entry["status"] == Status.OK else 1


@command("listen")
@click.option("--port", type=click.IntRange(0, 65535), default=PORT, help="On 127.0.0.1.")
@click.option(
    "--idle",
    type=parse_duration,
    metavar="DURATION",
    help="Exit after this long without a request. Default: never, or 1m on systemd's socket.",
)
def listen_command(port: int, idle: float | None) -> None:
    """Take webhooks at POST /hooks/JOB."""
    home, listener = current_home(), import_extra("runner.features.events.listener", "listen")
    home.require_registry()
    passed = listener.passed_socket()
    listening = passed or listener.own_socket(port)
    if not passed:
        print(f"http://127.0.0.1:{listening.getsockname()[1]}/hooks/JOB", flush=True)
    listener.serve(home, listening, idle or (MINUTE if passed else FOREVER))
