"""`history` and `logs`."""

import time
from datetime import datetime
from os.path import commonprefix
from typing import Any

import click
import orjson

from runner.base.errors import RunnerError
from runner.base.home import Home
from runner.base.text import count, dollars
from runner.base.times import format_duration
from runner.console.options import ID, LIMIT, command, current_home, job_argument, json_option
from runner.console.output import near_time, print_json, print_lines, say, short_time
from runner.engine.history import entry_of, history
from runner.ledger.database import Ledger
from runner.model.lifecycle import Status
from runner.model.run import Trigger
from runner.process.scratch import STREAMS, Scratch
from runner.views.jobs import job_row
from runner.views.operator import Operator

Entry = dict[str, Any]
SHOWN_BY_DEFAULT = 30


@command("history")
@job_argument(required=False)
@click.option(
    "--limit",
    type=LIMIT,
    metavar="N",
    help=f"The newest N entries; 0 for all. Default: {SHOWN_BY_DEFAULT}, and all with --json.",
)
@click.option(
    "--status",
    type=click.Choice(list(map(str, Status))),
    multiple=True,
    help="Only these outcomes.",
)
@click.option("--tag", help="Only the jobs that have this tag.")
@click.option(
    "--since", metavar="TIME", help="Only slots from TIME: ISO, or 08:30, or an age such as 2h."
)
@click.option("--until", metavar="TIME", help="Only slots before TIME.")
@json_option
def history_command(
    name: str | None, limit: int | None, status: tuple[str, ...], as_json: bool, **filters: Any
) -> None:
    """Show what became of each slot, newest first."""
    if limit is None and not as_json:
        limit = SHOWN_BY_DEFAULT
    entries = Operator(current_home()).history(name, statuses=status, limit=limit, **filters)
    if as_json:
        print_json(entries)
    elif entries:
        print_runs(entries)
    else:
        say("No run matches." if status or any(filters.values()) else "No runs yet.")


def print_runs(entries: list[Entry]) -> None:
    mixes_zones = len({_offset(entry) for entry in entries}) > 1
    rows = (_row(entry, mixes_zones) for entry in entries)
    print_lines(("RUN", "JOB", "SLOT", "STATUS", "TOOK", "DETAIL"), rows)


def _offset(entry: Entry) -> str:
    return f"{datetime.fromisoformat(entry['slot']):%z}"


def _row(entry: Entry, names_zone: bool) -> tuple[object, ...]:
    details: list[Any] = [
        entry["trigger"] != Trigger.SCHEDULE and entry["trigger"],
        entry["rehearsal"] and entry["trigger"] in tuple(Trigger) and "--no-deliver",
        entry["overrides"] and f"with {orjson.dumps(entry['overrides']).decode()}",
        entry["host"] and f"on {entry['host']}",
        entry["slots"] > 1
        and f"{count(entry['slots'], 'slot')} to {short_time(entry['last_slot'])}",
        entry["attempt"] > 1 and f"attempt {entry['attempt']}",
        entry["reason"] or (entry["silent"] and "silent"),
        (entry.get("script") or {}).get("in_words"),
        usage_in_words(entry),
        deliveries_in_words(entry),
    ]
    slot = near_time(entry["slot"]) + (f" {_offset(entry)}" if names_zone else "")
    detail = "; ".join(filter(None, details))
    return entry["id"], entry["job"], slot, entry["status"], _took(entry), detail


def _took(entry: Entry) -> str:
    if not (entry["started_at"] and entry["finished_at"]):
        return ""
    start, end = (datetime.fromisoformat(entry[key]) for key in ("started_at", "finished_at"))
    return format_duration(max(0, (end - start).total_seconds()))


def outcome_in_words(entry: Entry) -> str:
    host = f" on {entry['host']}" if entry["host"] else ""
    return f"{entry['status']}{host}" + (f" ({entry['reason']})" if entry["reason"] else "")


def usage_in_words(entry: Entry) -> str:
    if not (usage := entry.get("usage")):
        return ""
    return f"{usage['model']}, {count(usage['turns'], 'turn')}, cost {dollars(usage['cost_usd'])}"


def deliveries_in_words(entry: Entry) -> str:
    return "; ".join(
        f"{each['target']} {each['status']}" + (f" ({each['error']})" if each["error"] else "")
        for each in entry["deliveries"]
    )


@command("logs")
@job_argument()
@click.option("--run", "run_id", type=ID, metavar="ID", help="An older run.")
@click.option("--attempt", type=click.IntRange(1, 1000), metavar="N", help="An earlier attempt.")
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the run ends.")
@json_option
def logs_command(
    name: str, run_id: int | None, attempt: int | None, follow: bool, as_json: bool
) -> None:
    """Print the stdout and stderr of a job's latest run."""
    home = current_home()
    home.require_registry()
    with Ledger(home, read_only=True) as ledger:
        entry = _chosen_run(home, ledger, name, run_id)
        attempt = attempt or entry["attempt"]
        if not 0 < attempt <= entry["attempt"]:
            raise RunnerError(f"run {entry['id']} has had {count(entry['attempt'], 'attempt')}")
        printed = dict.fromkeys(STREAMS, "")
        while True:
            logs, live = _read_logs(home, ledger, entry["id"], attempt)
            if not as_json:
                _print_additions(logs, printed, live)
            if not (follow and live):
                break
            time.sleep(0.2)
    if as_json:
        texts = {stream: logs.get(stream, "") for stream in STREAMS}
        print_json({"id": entry["id"], "job": entry["job"], "attempt": attempt, **texts})
    elif entry["queue"] and live:
        say(
            f"Run {entry['id']} is with the queue {entry['queue']}; its logs come when it ends.",
            err=True,
        )
    elif not any(printed.values()):
        say(f"Run {entry['id']} has printed nothing.", err=True)


def _chosen_run(home: Home, ledger: Ledger, name: str, run_id: int | None) -> Entry:
    row = job_row(home, ledger, name)
    if run_id:
        entry = entry_of(ledger, run_id)
        if not (entry and row and entry["job"] == row.name):
            raise RunnerError(f'"{name}" has no run {run_id}; see `runner history`')
        return entry
    if latest := row and history(ledger, job_ids=[row.id], started=True, limit=1):
        return latest[0]
    raise RunnerError(f'"{name}" has not run yet')


def _read_logs(
    home: Home, ledger: Ledger, run_id: int, attempt: int
) -> tuple[dict[str, str], bool]:
    # The folder first: the logs are in the ledger before the folder is removed.
    so_far = Scratch(home, run_id).logs()
    run = ledger.runs.get(run_id)
    if (run.status is Status.RUNNING or run.is_delegated) and run.attempt == attempt:
        return so_far, True
    return ledger.runs.logs(run_id, attempt), False


def _print_additions(logs: dict[str, str], printed: dict[str, str], live: bool) -> None:
    for stream in STREAMS:
        text = logs.get(stream, "")
        if live:  # The last character may be half written.
            text = text.removesuffix("\N{REPLACEMENT CHARACTER}")
        if text and text != printed[stream]:
            click.echo(_addition(printed[stream], text), nl=False, err=stream == "stderr")
            printed[stream] = text


def _addition(before: str, now: str) -> str:
    """Past the cap a log's middle is cut, so its old end has moved, or is gone."""
    if now.startswith(before):
        return now[len(before) :]
    _, found, rest = now.rpartition(before[-2000:])
    return rest if found else now[len(commonprefix([before, now])) :]  # noqa: RUF071 (of text)
