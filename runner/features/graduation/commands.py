"""`graduate`. Its steps are imported on use, since `runner --help` loads this module."""

from math import isnan
from pathlib import Path
from typing import Any

import click

from runner.console.options import command, current_home, job_argument, json_option

SECTION = "Edit"
# The first step that is named is taken.
_OPTIONS_OF = {
    "collect": ("apply",),
    "promote": ("yes",),
    "revoke": (),
    "accept": ("yes", "script", "agree"),
    "test": ("script",),
    "script": ("script", "agree"),
    "write": ("agree", "model", "budget"),
}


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
    from runner.features.graduation.dialogue import Dialogue
    from runner.features.graduation.ranking import print_ranking

    given = {key: value for key, value in options.items() if value}
    if isnan(given.get("budget", 0)):
        raise click.UsageError("--budget is not a number")
    if not name:
        if given:
            raise click.UsageError(f"--{min(given)} needs a JOB")
        print_ranking(current_home(), as_json)
        return 0
    step = next((each for each in _OPTIONS_OF if each in given), "write")
    if extra := given.keys() - {step, *_OPTIONS_OF[step]}:
        other = "writing a script" if step == "write" else f"--{step}"
        raise click.UsageError(f"--{min(extra)} does not go with {other}")
    arguments = {key: value for key, value in given.items() if key in _OPTIONS_OF[step]}
    with Dialogue.about(name, as_json) as dialogue:
        code: int = getattr(dialogue, step)(**arguments)
        return code
