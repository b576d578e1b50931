"""`plan`."""

import heapq
import math
import time
from collections.abc import Iterator
from datetime import datetime
from itertools import islice, takewhile

import click

from runner.base.errors import RunnerError, complain
from runner.base.text import count
from runner.base.times import DAY, iso
from runner.cli.week import CELL_HOURS, CELLS, print_week
from runner.console.options import command, current_home, instant_of, job_argument, json_option
from runner.console.output import print_json, say
from runner.ledger.database import Ledger
from runner.model.job import Job
from runner.registry.validate import load_registry
from runner.views.jobs import pause_ends, slots_ahead
from runner.views.operator import Operator

MAX_SLOTS = 1_000_000


@command("plan")
@job_argument(required=False)
@click.option("--from", "since", metavar="TIME", help="The start, included. Default: now.")
@click.option("--until", metavar="TIME", help="The end, excluded. Default: a day after the start.")
@click.option("--week", is_flag=True, help="Seven days as a timeline, with pile-ups and cost.")
@json_option
def plan_command(
    name: str | None, since: str | None, until: str | None, week: bool, as_json: bool
) -> int:
    """List the slots that will run, from the code that the tick uses."""
    home = current_home()
    registry = load_registry(home).require_usable()
    jobs = [registry.job(name)] if name else registry.jobs
    invalid = (
        [] if name else [each for each in registry.entries if not (each.job or each.is_paused)]
    )
    if invalid:
        complain(f"{count(len(invalid), 'invalid job')} left out; see `runner validate`")
    exit_code = int(bool(invalid) and not any(job.enabled for job in jobs))
    zone = jobs[0].zone if name else registry.settings.zone
    start = math.ceil(instant_of("--from", since, zone) if since else time.time())
    if week and until:
        raise click.UsageError("--week has its own end")
    if week:
        midnight = datetime.fromtimestamp(start, zone).replace(hour=0, minute=0, second=0)
        outlook = Operator(home).outlook(CELL_HOURS, CELLS, midnight.timestamp(), name)
        (print_json if as_json else print_week)(outlook)
        return exit_code
    end = instant_of("--until", until, zone) if until else start + DAY
    if end < start:
        raise click.BadParameter("is before the start", param_hint="--until")

    resumes = pause_ends(registry)
    with Ledger(home, read_only=True) as ledger:

        def slots_of(job: Job) -> Iterator[tuple[int, Job]]:
            slots = slots_ahead(job, ledger, start, resumes.get(job.name))
            return ((slot, job) for slot in slots)

        in_order = heapq.merge(*map(slots_of, jobs), key=lambda pair: pair[0])
        slots = list(islice(takewhile(lambda pair: pair[0] < end, in_order), MAX_SLOTS + 1))
    if len(slots) > MAX_SLOTS:
        raise RunnerError(f"that is more than {MAX_SLOTS:,} slots; ask for a shorter span")
    if as_json:
        print_json([{"job": job.name, "slot": iso(slot, job.zone)} for slot, job in slots])
    elif not exit_code:
        lines = (f"{iso(slot, job.zone)}  {job.name}" for slot, job in slots)
        say("\n".join(lines) or "Nothing is scheduled in that span.")
    return exit_code
