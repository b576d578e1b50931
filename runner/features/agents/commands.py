"""`costs`."""

from datetime import datetime, timedelta
from typing import Any

import click

from runner.base.text import dollars
from runner.console.options import command, current_home, json_option
from runner.console.output import print_json, print_table, say
from runner.features.agents import store
from runner.ledger.database import Ledger
from runner.views.hooks import view_hooks

SECTION = "Look"
_DAY = click.DateTime(["%Y-%m-%d"])
_GROUPS = ("job", "model", "day")


@command("costs")
@click.option("--since", type=_DAY, metavar="DATE", help="The first day. Default: 30 days ago.")
@click.option("--until", type=_DAY, metavar="DATE", help="The last day.")
@click.option("--by", type=click.Choice(_GROUPS), multiple=True, help="Only these totals.")
@json_option
def costs_command(
    since: datetime | None, until: datetime | None, by: tuple[str, ...], as_json: bool
) -> None:
    """Total what models have cost, by job, model and day."""
    home = current_home()
    home.require_registry()
    with Ledger(home, read_only=True) as ledger:
        first = (since or datetime.now(ledger.settings().zone) - timedelta(30)).date().isoformat()
        last = (until or datetime.max).date().isoformat()
        totals = {group: store.totals(ledger, group, first, last) for group in by or _GROUPS}
        saved = [row for each in view_hooks() for row in each.savings(ledger, first, last)]
    rows = next(iter(totals.values()))
    known = round(sum(row["known_usd"] for row in rows), 8)
    is_whole = all(row["cost_usd"] is not None for row in rows)
    if as_json:
        overall = {"since": first, "cost_usd": known if is_whole else None, "known_usd": known}
        print_json(
            overall | {f"by_{group}": rows for group, rows in totals.items()} | {"saved": saved}
        )
        return
    for group in totals if rows else ():
        headings = (group.upper(), "RUNS", "TURNS", "TOKENS IN", "OUT", "COST")
        print_table(headings, (_row(group, row) for row in totals[group]))
        say("")
    if saved:
        print_table(("JOB", "RUNS BY A SCRIPT", "TOKENS SAVED", "SAVED, NET"), map(_saved, saved))
        say("")
    say(f"Since {first}: {dollars(known)}{'' if is_whole else ', and more that is unknown'}")


def _row(group: str, row: dict[str, Any]) -> list[object]:
    cost = dollars(row["cost_usd"])
    if row["cost_usd"] is None and row["known_usd"]:
        cost = f"{dollars(row['known_usd'])} + unknown"
    if row["unconfirmed_usd"]:
        cost += f" (up to {dollars(row['unconfirmed_usd'])} of it for unanswered requests)"
    counts = (f"{row[key]:,}" for key in ("runs", "turns", "input_tokens", "output_tokens"))
    return [row[group], *counts, cost]


def _saved(row: dict[str, Any]) -> list[object]:
    return [row["job"], f"{row['runs']:,}", f"{row['tokens']:,}", dollars(row["usd"])]
