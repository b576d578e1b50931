"""`graduate`. Its steps are imported on use, since `runner --help` loads this module."""

from pathlib import Path
from typing import Any

import click

from runner.console.options import command, job_argument, json_option

SECTION = "Edit"
_STEPS = ("collect", "promote", "revoke", "accept", "test")
_OF_WRITING = ("model", "budget")


@command("graduate")
@job_argument(required=False)
@click.option("--collect", is_flag=True, help="Propose a collect step for its repeated tool calls.")
@click.option("--apply", is_flag=True, help="With --collect: make that edit.")
@click.option(
    "--script", type=Path, metavar="FILE", help="Check your script, and run it in shadow."
)
@click.option(
    "--model", metavar="NAME", help="The model that writes the script. Default: the job's."
)
@click.option(
    "--budget",
    type=click.FloatRange(0, 1000, min_open=True),
    metavar="USD",
    help="What writing the script may cost. Default: 0.50.",
)
@click.option(
    "--agree",
    type=click.Choice(["text", "facts"]),
    help="Compare the whole text, or only numbers, links and names. Default: text.",
)
@click.option("--accept", is_flag=True, help="Let a model's script run where there is no sandbox.")
@click.option("--promote", is_flag=True, help="Make the script the job's first choice.")
@click.option("--yes", is_flag=True, help="Promote or accept without being asked.")
@click.option("--revoke", is_flag=True, help="Go back to the model alone.")
@click.option("--test", is_flag=True, help="Run the script on the cases in the file beside it.")
@json_option
def graduate_command(name: str | None, as_json: bool, **options: Any) -> int:
    """Rank the agent jobs that a script could do, or move JOB to one."""
    from runner.features.graduation.dialogue import Dialogue, print_ranking

    given = {key: value for key, value in options.items() if value}
    if not name:
        if given:
            raise click.UsageError(f"--{min(given)} needs a JOB")
        return print_ranking(as_json)
    step = next(
        (each for each in _STEPS if each in given), "script" if "script" in given else "write"
    )
    allowed = {
        "collect": ("apply",),
        "promote": ("yes",),
        "accept": ("yes", "script", "agree"),
        "test": ("script",),
        "script": ("agree",),
        "write": ("agree", *_OF_WRITING),
    }.get(step, ())
    if extra := given.keys() - {step, *allowed}:
        other = "writing a script" if step == "write" else f"--{step}"
        raise click.UsageError(f"--{min(extra)} does not go with {other}")
    with Dialogue.about(name, as_json) as dialogue:
        arguments = {
            key: value for key, value in given.items() if key in allowed or key == "script"
        }
        code: int = getattr(dialogue, step)(**arguments)
        return code
