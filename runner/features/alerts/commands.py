"""`snooze`."""

from contextlib import suppress

import click

from runner.base.errors import BrokenRegistry
from runner.base.times import iso
from runner.console.options import command, current_home, job_argument, json_option
from runner.console.output import print_json, say
from runner.engine.runtime import Runtime
from runner.engine.sync import refresh
from runner.features.alerts.operations import snooze

SECTION = "Edit"


@command("snooze")
@job_argument()
@click.argument("duration")
@json_option
def snooze_command(name: str, duration: str, as_json: bool) -> None:
    """Silence a job's alerts for a time, such as 4h. "off" ends that."""
    with Runtime(current_home()) as runtime:
        with suppress(BrokenRegistry):  # As for a tick, the last good copy holds.
            refresh(runtime)
        with runtime.ledger.transaction() as tx:
            until, in_words = snooze(runtime, tx, name, duration)
        zone = runtime.settings.zone
    if as_json:
        print_json({"job": name.strip(), "until": iso(int(until), zone)})
    else:
        say(in_words)
