"""`list` and `show`."""

import time
from itertools import islice
from typing import Any

import click
import orjson

from runner.cli.options import command, current_home, job_argument, json_option
from runner.cli.output import print_facts, print_json, print_table, say, short_time
from runner.cli.runs import print_runs
from runner.ledger.database import Ledger
from runner.ledger.history import history
from runner.registry.validate import load_registry
from runner.secrets import Secrets
from runner.times import iso
from runner.views import job_summary, next_slots


@command("list")
@click.option("--tag", help="Only the jobs that have this tag.")
@json_option
def list_command(tag: str | None, as_json: bool) -> None:
    """List the jobs, with their next and last runs."""
    home, now = current_home(), time.time()
    entries = load_registry(home).require_usable().entries
    with Ledger(home, read_only=True) as ledger:
        jobs = [job_summary(entry, ledger, now) for entry in entries]
    jobs = [job for job in jobs if tag is None or tag in job["tags"]]
    if as_json:
        print_json(jobs)
    elif jobs:
        print_table(("JOB", "STATE", "NEXT", "LAST", "RESULT", "SCHEDULE"), map(_row, jobs))
    else:
        say(f'No job has the tag "{tag}".' if tag else "There are no jobs; see `runner add`.")


def _row(job: dict[str, Any]) -> tuple[str | None, ...]:
    last = job["last_run"] or {}
    times = short_time(job["next_run"]), short_time(last.get("started_at"))
    about = job["schedule_in_words"] or "\n".join(job["problems"])
    return job["name"], job["state"], *times, last.get("status"), about


@command("show")
@job_argument()
@json_option
def show_command(name: str, as_json: bool) -> None:
    """Show one job: its fields, next runs, checkpoint and recent history."""
    home, now = current_home(), time.time()
    registry = load_registry(home).require_usable()
    entry, redact = (
        registry.entry(name),
        Secrets(home, registry.settings).redactor.text,
    )
    with Ledger(home, read_only=True) as ledger:
        shown, row = job_summary(entry, ledger, now), ledger.jobs.named(name.strip())
        checkpoint = ledger.jobs.carried(row.id).get("checkpoint") if row else None
        shown["fields"] = entry.written
        shown["checkpoint"] = redact(checkpoint.decode(errors="replace")) if checkpoint else None
        shown["history"] = history(ledger, job_id=row.id, limit=5) if row else []
        shown["next_runs"] = []
        if job := entry.job:
            slots = islice(next_slots(job, ledger, now), 3)
            shown["next_runs"] = [iso(slot, job.zone) for slot in slots]
    if as_json:
        print_json(shown)
        return

    print_facts(
        [
            *((key, _as_typed(value)) for key, value in entry.written.items()),
            ("state", shown["state"]),
            ("runs", shown["schedule_in_words"]),
            ("next", "\n".join(shown["next_runs"])),
            ("checkpoint", _shortened(shown["checkpoint"] or "")),
            ("problems", "\n".join(shown["problems"])),
        ]
    )
    if shown["history"]:
        say("")
        print_runs(shown["history"])


def _as_typed(value: object) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def _shortened(text: str) -> str:
    return text.strip() if len(text) <= 300 else f"{text[:300]}… (whole with --json)"
