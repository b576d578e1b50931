"""`tick`. A scheduler's plain call does not come this way: see `runner.__main__`."""

import sys
import time
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

import click

from runner.base.errors import BrokenRegistry
from runner.base.home import Home
from runner.base.times import Clock, host_zone_name, zone_named
from runner.cli.runs import print_runs
from runner.console.options import command, current_home, instant_of, json_option
from runner.console.output import print_json, say
from runner.engine.history import history
from runner.engine.tick import tick
from runner.ledger.database import Ledger
from runner.registry.validate import load_registry


@command("tick")
@click.option(
    "--wait", is_flag=True, help="Return when the work that it started on this host has ended."
)
@click.option("--now", metavar="TIME", help="Rehearse: let the clock run on from TIME.")
@click.option("--force", is_flag=True, help="Allow --now on a home that real ticks have served.")
@click.option("--no-deliver", is_flag=True, help="With --now: send, save and remember nothing.")
@json_option
def tick_command(wait: bool, now: str | None, force: bool, no_deliver: bool, as_json: bool) -> int:
    """Start the jobs that are due. Your scheduler calls this once a minute."""
    if no_deliver and not now:
        raise click.UsageError("--no-deliver needs --now, or it would use up real slots")
    home = current_home()
    clock = _clock_at(home, now) if now else Clock()
    report = tick(home, clock, wait=wait, force=force, deliver=not no_deliver)
    if as_json or sys.stdout.isatty():
        with Ledger(home, read_only=True) as ledger:
            ids = range(min(report.entries, default=0), max(report.entries, default=-1) + 1)
            entries = history(ledger, ids=ids)
        if as_json:
            print_json({"runs": entries, "invalid": report.invalid, "errors": report.errors})
        elif entries:
            print_runs(entries)
        else:
            say("Nothing is due.")
    return report.complain()


def _clock_at(home: Home, text: str) -> Clock:
    zone = zone_named("UTC") if _has_offset(text) else _zone_of(home)
    return Clock(instant_of("--now", text, zone) - time.time())


def _has_offset(text: str) -> bool:
    """Then the registry need not be read twice."""
    with suppress(ValueError):
        return datetime.fromisoformat(text).tzinfo is not None
    return False


def _zone_of(home: Home) -> ZoneInfo:
    try:
        return load_registry(home).settings.zone
    except BrokenRegistry:  # The tick goes on with the last good copy, and reports the damage.
        return zone_named(host_zone_name())
