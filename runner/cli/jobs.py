"""`list` and `show`."""

from typing import Any

import click
import orjson

from runner.cli.runs import print_runs
from runner.console.options import command, current_home, job_argument, json_option
from runner.console.output import (
    near_time,
    print_facts,
    print_json,
    print_lines,
    say,
)
from runner.model.lifecycle import Status
from runner.views.operator import Operator

_STARTED = [each.value for each in Status if each not in (Status.SKIPPED, Status.MISSED)]


@command("list")
@click.option("--tag", help="Only the jobs that have this tag.")
@click.option(
    "--status",
    type=click.Choice(["active", "paused", "done", "invalid", *_STARTED]),
    multiple=True,
    help="Only the jobs in this state, or whose last run has this status.",
)
@click.option("--since", metavar="TIME", help="Only the jobs with a slot since TIME, or 2h.")
@click.option("--until", metavar="TIME", help="Only the jobs with a slot before TIME.")
@json_option
def list_command(
    tag: str | None, status: tuple[str, ...], since: str | None, until: str | None, as_json: bool
) -> None:
    """List the jobs, with their next and last runs."""
    operator = Operator(current_home())

    def is_wanted(job: dict[str, Any]) -> bool:
        states = {job["state"], (job["last_run"] or {}).get("status")}
        if (tag and tag not in job["tags"]) or (status and not states & set(status)):
            return False
        if not (since or until):
            return True
        return bool(
            job["name"] and operator.history(job["name"], limit=1, since=since, until=until)
        )

    everything = operator.jobs(brief=not as_json)
    jobs = list(filter(is_wanted, everything))
    if as_json:
        print_json(jobs)
    elif jobs:
        print_lines(("JOB", "STATE", "NEXT", "LAST RUN", "SCHEDULE"), map(_row, jobs))
    else:
        say("No job matches." if everything else "There are no jobs; see `runner add`.")


def _row(job: dict[str, Any]) -> tuple[str | None, ...]:
    about = job["schedule_in_words"] or job["problems"][0]
    if job["paused_until"]:
        about = f"resumes {near_time(job['paused_until'])}; {about}"
    last = (job["last_run"] or {}).get("status")
    state = job["state"] if job["health"]["ok"] else job["health"]["state"]
    if retry_at := (job["last_run"] or {}).get("retry_at"):
        return job["name"], job["health"]["state"], near_time(retry_at), last, about
    return job["name"], state, near_time(job["next_run"]), last, about


@command("show")
@job_argument()
@json_option
def show_command(name: str, as_json: bool) -> None:
    """Show a job's fields, next runs, checkpoint and recent history."""
    shown = Operator(current_home()).show(name)
    if as_json:
        print_json(shown)
        return

    print_facts(
        [
            *((key, _as_typed(value)) for key, value in shown["fields"].items()),
            ("state", shown["state"]),
            ("resumes", shown["paused_until"]),
            ("health", ": ".join(filter(None, map(shown["health"].get, ("state", "reason"))))),
            ("runs", shown["schedule_in_words"]),
            ("next", "\n".join(shown["next_runs"])),
            *((name, fact["in_words"]) for name, fact in shown["facts"].items()),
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
