"""`status` and `why`."""

from collections.abc import Iterable
from textwrap import fill, indent
from typing import Any

import click

from runner.base.text import dollars
from runner.base.times import format_duration
from runner.console.options import command, current_home, job_argument, json_option
from runner.console.output import print_facts, print_json, say, short_time, terminal_width
from runner.views.operator import Operator

_SHOWN = 8


@command("status")
@json_option
def status_command(as_json: bool) -> int:
    """Say whether all is well. Exits 1 if something needs a person."""
    report = Operator(current_home()).status()
    if as_json:
        print_json(report)
        return 0 if report["ok"] else 1
    say("\n".join([*(report["attention"] or ["All is well."]), *report["notes"]]))
    say("")
    age, jobs, outbox = report["last_tick_age_seconds"], report["jobs"], report["outbox"]
    print_facts(
        [
            ("last tick", "never" if age is None else f"{format_duration(age)} ago"),
            ("jobs", f"{jobs['active']} active, {jobs['paused']} paused"),
            ("running", _few(map(_running, report["running"]))),
            ("held", _reasons(report["held"])),
            ("held up", _reasons(report.get("held_up", []))),
            ("failing", _reasons(report["failing"])),
            ("stale", _reasons([each for each in report["troubles"] if each["state"] == "stale"])),
            ("invalid", _few(report["invalid"])),
            (
                "overdue",
                _few(f"{e['job']}, due {short_time(e['slot'])}" for e in report["overdue"]),
            ),
            ("snoozed", _few(map(_snoozed, report.get("snoozed", [])))),
            ("outbox", f"{outbox['pending']} pending, {outbox['dead']} dead"),
            ("spending", _spending(report["spending"]) if "spending" in report else None),
        ]
    )
    if report["worth_a_look"]:
        say("\nWorth a look:\n" + indent(_reasons(report["worth_a_look"]), "  "))
    if report["worth_a_look"] or any(each["job"] for each in report["troubles"]):
        say("\n`runner why JOB` tells the story.")
    return 0 if report["ok"] else 1


def _running(entry: dict[str, Any]) -> str:
    host = f" on {entry['host']}" if entry["host"] else ""
    return f"{entry['job']}{host}, since {entry['started_at'][11:16]}"


def _snoozed(each: dict[str, Any]) -> str:
    return f"{each['job']}, until {short_time(each['until'])}"


def _reasons(entries: list[dict[str, Any]]) -> str:
    return _few(f"{entry['job']}: {entry['reason']}" for entry in entries)


def _few(lines: Iterable[str]) -> str:
    width, every = terminal_width() - 12, [" ".join(line.split()) for line in lines]
    shown = [line if len(line) <= width else f"{line[: width - 1]}…" for line in every[:_SHOWN]]
    return "\n".join(shown + [f"and {len(every) - _SHOWN} more"] * (len(every) > _SHOWN))


def _spending(spending: dict[str, Any]) -> str:
    def part(spent: float, budget: float | None, span: str) -> str:
        return f"{dollars(spent)}{'' if budget is None else f' of {dollars(budget)}'} {span}"

    today = part(spending["today_usd"], spending["daily_budget_usd"], "today")
    month = part(spending["month_usd"], spending["monthly_budget_usd"], "this month")
    return f"{today}, {month}{', and more that is unknown' * spending['some_unknown']}"


@command("why")
@job_argument()
@click.option(
    "--at", metavar="TIME", help="An ISO time, or 08:30, or an age. Default: the last slot."
)
@json_option
def why_command(name: str, at: str | None, as_json: bool) -> None:
    """Tell the story of a slot, and what to do next."""
    story = Operator(current_home()).why(name, at)
    if as_json:
        print_json(story)
        return
    advice = ["", f"Next: {' '.join(story['next'])}"] if story["next"] else []
    lines = story["story"] + advice
    say(
        "\n".join(
            fill(line, terminal_width(), subsequent_indent="  ", break_on_hyphens=False)
            for line in lines
        )
    )
