"""`approvals`, `approve` and `deny`."""

import time
from collections.abc import Callable
from contextlib import suppress
from textwrap import indent
from typing import Any

import click

from runner.base.errors import BrokenRegistry
from runner.base.home import account
from runner.console.options import ID, command, current_home, json_option
from runner.console.output import print_json, say, short_time
from runner.engine.history import entry_of
from runner.engine.hooks import take_charge
from runner.engine.operations import Person
from runner.engine.pool import start_workers
from runner.engine.queue import workers_needed
from runner.engine.runtime import Runtime
from runner.engine.sync import refresh
from runner.features.approvals.questions import decide
from runner.features.approvals.store import APPROVED, DENIED
from runner.features.approvals.views import listed
from runner.ledger.database import Ledger

SECTION = "Run"


@command("approvals")
@json_option
def approvals_command(as_json: bool) -> None:
    """List the runs that wait for approval, with what they ask."""
    home = current_home()
    home.require_registry()
    with Ledger(home, read_only=True) as ledger:
        waiting = list(listed(ledger))
    if as_json:
        print_json(waiting)
        return
    blocks = [
        f'Run {each["id"]}: "{each["job"]}" asks to {each["before"]}, '
        f"until {short_time(each['expires_at'])}\n{indent(each['text'], '    ')}"
        for each in waiting
    ]
    say("\n\n".join(blocks) or "Nothing waits for approval.")


def _decision(function: Callable[..., Any]) -> Callable[..., Any]:
    for add in (
        json_option,
        # The dashboard gives these two.
        click.option("--via", type=click.Choice(["dashboard"]), hidden=True),
        click.option("--question", type=ID, hidden=True),
        click.argument("run_id", metavar="ID", type=ID),
    ):
        function = add(function)
    return function


@command("approve")
@_decision
def approve_command(**given: Any) -> None:
    """Let a run that waits for approval go on."""
    _decide(APPROVED, "", **given)


@command("deny")
@click.option("--reason", default="", help="For the record.")
@_decision
def deny_command(reason: str, **given: Any) -> None:
    """End a run that waits for approval."""
    _decide(DENIED, reason, **given)


def _decide(
    decision: str, reason: str, run_id: int, question: int | None, via: str | None, as_json: bool
) -> None:
    from runner.engine.outsider import require_outside_any_run

    person = Person(account().pw_name, via or "command line", time.time())
    with Runtime(current_home()) as runtime:
        require_outside_any_run(runtime)
        take_charge(runtime)
        with suppress(BrokenRegistry):  # As for a tick, the last good copy holds.
            refresh(runtime)
        with runtime.ledger.transaction() as tx:
            decide(runtime, tx, run_id, decision, person, reason, question)
        entry = entry_of(runtime.ledger, run_id)
        start_workers(runtime, workers_needed(runtime))
    if as_json:
        print_json(entry)
    else:
        say(f"Run {run_id} is {decision}.")
