"""`backfill`."""

import time
from datetime import date, datetime
from typing import Any

import click

from runner.base.text import count, dollars
from runner.base.times import iso
from runner.console.options import command, current_home, instant_of, job_argument, json_option
from runner.console.output import print_json, say, short_time
from runner.engine.manual import get_ready
from runner.engine.runtime import Runtime
from runner.features.backfill.plan import PRUNED, plan
from runner.features.backfill.running import run_each
from runner.model.job import Job
from runner.model.lifecycle import Status
from runner.model.run import Reason
from runner.registry.validate import load_registry

SECTION = "Run"


@command("backfill")
@job_argument()
@click.option("--from", "first", required=True, metavar="DATE", help="The first day.")
@click.option("--to", "last", required=True, metavar="DATE", help="The last day.")
@click.option("--deliver", is_flag=True, help="Also send the output, and start the jobs after it.")
@click.option("--force", is_flag=True, help="Also run the slots whose entries have been pruned.")
@click.option("--dry-run", is_flag=True, help="List the slots, and execute nothing.")
@json_option
def backfill_command(
    name: str, first: str, last: str, deliver: bool, force: bool, dry_run: bool, as_json: bool
) -> int:
    """Run, in order, the slots of some past days that have no success."""
    home = current_home()
    registry = load_registry(home).require_usable()
    job = registry.job(name)
    days = _day("--from", first, job), _day("--to", last, job)
    if days[0] > days[1]:
        raise click.UsageError("--from is after --to")
    with Runtime(home, plugins=registry.plugins) as runtime:
        if not dry_run:
            get_ready(runtime)
        slots = plan(runtime.ledger, job, *days, runtime.ledger.present(time.time()))
        owed, runs = [each for each in slots if each.is_owed(even_if_pruned=force)], []
        for entry in () if dry_run else run_each(runtime, job, owed, deliver):
            runs.append(entry)
            if not as_json:
                say(_in_words(entry))
    listed = [{"slot": iso(each.at, job.zone), "state": each.state} for each in owed]
    left = 0 if dry_run else len(owed) - sum(map(_has_succeeded, runs))
    pruned = 0 if force else sum(each.state == PRUNED for each in slots)
    if as_json:
        print_json({"job": job.name, "slots": listed, "runs": runs, "left": left, "pruned": pruned})
        return 1 if left else 0
    for each in listed if dry_run else ():
        say(f"{short_time(each['slot'])}  {each['state']}")
    done = f"would run {len(owed):,}" if dry_run else f"ran {len(runs):,}"
    nothing = "The job has had no slot on those days, so there is nothing to make up for."
    say(f"Of {count(len(slots), 'slot')}, it {done}." if slots else nothing)
    if owed and not deliver:
        say("It would send nothing without --deliver." if dry_run else "Nothing was sent.")
    if left:
        say(f"{count(left, 'slot')} still without a success. The same command goes on from here.")
    if pruned:
        say(f"Left out: {count(pruned, 'slot')} too old to be on record. --force runs those too.")
    return 1 if left else 0


def _day(flag: str, text: str, job: Job) -> date:
    return datetime.fromtimestamp(instant_of(flag, text, job.zone), job.zone).date()


def _has_succeeded(entry: dict[str, Any]) -> bool:
    return bool(entry["status"] == Status.OK or entry["reason_code"] == Reason.UNCHANGED)


def _in_words(entry: dict[str, Any]) -> str:
    reason = f" ({entry['reason']})" if entry["reason"] else ""
    cost = f", cost {dollars(entry['usage']['cost_usd'])}" if entry.get("usage") else ""
    return f"{short_time(entry['slot'])}  run {entry['id']}: {entry['status']}{reason}{cost}"
