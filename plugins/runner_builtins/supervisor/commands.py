"""`runner supervisor`."""

import json
from typing import Any

import click

from runner.api import Operator, RunnerError, write_atomically
from runner_builtins.supervisor.records import resolved_ids

supervisor = click.Group("supervisor", help="List and resolve the supervisor's escalations.")


def _verdicts(operator: Operator) -> list[dict[str, Any]]:
    names = [job["name"] for job in operator.jobs() if job["executor"] == "collector"]
    jobs = [
        job
        for job in map(operator.show, names)
        if job["fields"].get("collector") in ("supervise", "peer")
    ]
    found = [
        each for job in jobs for each in json.loads(job["checkpoint"] or "{}").get("verdicts", [])
    ]
    resolved = resolved_ids(operator.home)
    return [each | {"status": "resolved"} if each["id"] in resolved else each for each in found]


@supervisor.command("list")
@click.option("--all", "everything", is_flag=True, help="Also ACKs, and what has been closed.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_obj
def list_verdicts(operator: Operator, everything: bool, as_json: bool) -> None:
    """List the open escalations."""
    verdicts = [each for each in _verdicts(operator) if everything or each["status"] == "open"]
    lines = [
        f"{each['id']}  {each['at'][:16]}  {each['status']}  {each['subject']}  "
        f"{each.get('reason', '')}"
        for each in verdicts
    ]
    shown = "\n".join("".join(filter(str.isprintable, line)).rstrip() for line in lines)
    click.echo(json.dumps(verdicts, indent=2) if as_json else shown or "Nothing is open.")


@supervisor.command()
@click.argument("escalation", metavar="ID")
@click.option("--note", default="", help="What was done about it.")
@click.pass_obj
def resolve(operator: Operator, escalation: str, note: str) -> None:
    """Close an escalation. The same trouble in newer work is escalated anew."""
    if not any(
        each["id"] == escalation and each["status"] == "open" for each in _verdicts(operator)
    ):
        raise RunnerError(f"{escalation} is not an open escalation; see `runner supervisor list`")
    write_atomically(
        operator.home / "state/supervisor/resolved" / escalation, note.encode(errors="replace")
    )
