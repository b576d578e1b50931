"""`send` and `outbox`."""

import sqlite3
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click

from runner.base.errors import BrokenRegistry, RunnerError
from runner.base.text import count
from runner.console.options import LIMIT, command, current_home, home_option, json_option
from runner.console.output import print_json, print_table, say, short_time
from runner.engine.outbox.manual import drop, retry, send
from runner.engine.runtime import Runtime
from runner.engine.sync import refresh
from runner.ledger.database import Ledger
from runner.model.job import LOCAL
from runner.plugins.fields import words
from runner.registry.targets import resolve_targets
from runner.views.jobs import undelivered

MAX_TEXT_BYTES = 1 << 20
SHOWN_BY_DEFAULT = 30
_limit_option = click.option(
    "--limit",
    type=LIMIT,
    metavar="N",
    help=f"The oldest N messages; 0 for all. Default: {SHOWN_BY_DEFAULT}, and all with --json.",
)


@command("send")
@click.argument("target")
@click.argument("text", required=False)
@click.option("--markdown", is_flag=True, help="Format the text as Markdown.")
@json_option
def send_command(target: str, text: str | None, markdown: bool, as_json: bool) -> int:
    """Send TEXT, or standard input, through the outbox."""
    if text in (None, "-"):
        data = sys.stdin.buffer.read(MAX_TEXT_BYTES + 1)
        if len(data) > MAX_TEXT_BYTES:
            raise RunnerError(f"the text is over {MAX_TEXT_BYTES >> 20} MiB; nothing was sent")
        text = data.decode("utf-8-sig", errors="replace")
    if not (text and text.strip()):
        raise RunnerError("there is no text to send")
    with Runtime(current_home()) as runtime:
        targets = _targets_named(runtime, target)
        states = send(runtime, targets, text, "markdown" if markdown else "text")
    return _report(states, as_json)


def _targets_named(runtime: Runtime, written: str) -> tuple[str, ...]:
    with suppress(BrokenRegistry):  # Jobs go on with the last good copy, and may call `send`.
        refresh(runtime)
    try:
        targets = resolve_targets(words(written), runtime.settings.channels, runtime.plugins)
    except ValueError as error:
        raise RunnerError(str(error)) from None
    if not targets or LOCAL in targets:
        raise RunnerError("name a target outside the ledger, such as file:state/notes.txt")
    return targets


def _report(states: list[dict[str, Any]], as_json: bool) -> int:
    if as_json:
        print_json(states)
    for state in () if as_json else states:
        error = f" ({state['error']})" if state["error"] else ""
        note = "; ticks will keep trying" if state["status"] == "pending" else ""
        say(f"message {state['id']} to {state['target']}: {state['status']}{error}{note}")
    return 0 if all(state["status"] == "sent" for state in states) else 1


@click.group("outbox", invoke_without_command=True)
@_limit_option
@json_option
@home_option
@click.pass_context
def outbox_command(ctx: click.Context, limit: int | None, as_json: bool) -> None:
    """List the messages that have not arrived; retry or drop them."""
    if not ctx.invoked_subcommand:
        ctx.invoke(_list, limit=limit, as_json=as_json)


@command("list")
@_limit_option
@json_option
def _list(limit: int | None, as_json: bool) -> None:
    """List the messages that are pending or dead."""
    home = current_home()
    home.require_registry()
    with Ledger(home, read_only=True) as ledger:
        messages = undelivered(ledger, SHOWN_BY_DEFAULT if limit is None and not as_json else limit)
        counts = ledger.messages.counts(stuck_before=0)
    if as_json:
        print_json(messages)
    elif messages:
        print_table(("ID", "JOB", "TARGET", "QUEUED", "STATUS", "DETAIL"), map(_row, messages))
        if more := max(0, counts["pending"] + counts["dead"] - len(messages)):
            say(f"And {more:,} more; `--limit 0` shows all.")
    else:
        say("Nothing is waiting.")


def _row(message: dict[str, Any]) -> tuple[object, ...]:
    waits = "held until" if message["held_until"] else "next try"
    details = [
        message["parts_sent"] and f"{message['parts_sent']} of {message['parts']} parts sent",
        message["attempts"] and count(message["attempts"], "attempt"),
        message["error"],
        message["next_attempt"] and f"{waits} {short_time(message['next_attempt'])}",
    ]
    queued, detail = short_time(message["queued_at"]), "; ".join(filter(None, details))
    return message["id"], message["job"], message["target"], queued, message["status"], detail


def _selection(function: Callable[..., Any]) -> Callable[..., Any]:
    for add in (
        click.option("--target", help="Every undelivered message for this target."),
        click.option("--all", "everything", is_flag=True, help="Every undelivered message."),
        click.argument("ids", metavar="[ID]...", type=int, nargs=-1),
    ):
        function = add(function)
    return function


def _chooser(
    ids: tuple[int, ...], everything: bool, target: str | None
) -> Callable[[Runtime], list[sqlite3.Row]]:
    if sum(map(bool, (ids, everything, target))) != 1:
        raise click.UsageError("give ids from `runner outbox`, or --target, or --all")

    def choose(runtime: Runtime) -> list[sqlite3.Row]:
        rows = runtime.ledger.messages.undelivered()
        if unknown := set(ids) - {row["id"] for row in rows}:
            raise RunnerError(f"message {min(unknown)} is not in the outbox")
        targets = runtime.settings.channels.get(target or "", (target,))
        shown = {each["id"] for each in undelivered(runtime.ledger) if each["target"] in targets}
        wanted = shown.union(ids)
        return [
            row for row in rows if everything or row["id"] in wanted or row["target"] in targets
        ]

    return choose


@command("retry")
@_selection
@click.option("--to", metavar="TARGET", help="Send to this target instead.")
@json_option
def _retry(to: str | None, as_json: bool, **selection: Any) -> int:
    """Send messages again, now."""
    choose = _chooser(**selection)
    with Runtime(current_home()) as runtime:
        new_targets = _targets_named(runtime, to) if to else ()
        if len(new_targets) > 1:
            raise click.BadParameter("must name one target", param_hint="--to")
        states = retry(runtime, choose, next(iter(new_targets), None))
    if not (states or as_json):
        say("No message matches.")
    return _report(states, as_json)


@command("drop")
@_selection
@json_option
def _drop(as_json: bool, **selection: Any) -> None:
    """Give up on messages. Their runs' logs stay."""
    choose = _chooser(**selection)
    with Runtime(current_home()) as runtime:
        dropped = drop(runtime, choose)
    if as_json:
        print_json({"dropped": dropped})
    else:
        say(f"Dropped {count(len(dropped), 'message')}.")


for _subcommand in (_list, _retry, _drop):
    outbox_command.add_command(_subcommand)
