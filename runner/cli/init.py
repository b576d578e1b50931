"""`init`."""

import shlex

import click

from runner.base.home import Home
from runner.cli.recipes import add_recipe
from runner.console.options import command, current_home, json_option
from runner.console.output import print_json, say
from runner.locate import find_home
from runner.registry.new_home import create_home


@command("init")
@click.argument("folder", required=False, type=click.Path(file_okay=False))
@click.option(
    "--recipe", metavar="NAME", help="Add a ready-made set of jobs; see `runner plugins`."
)
@json_option
def init_command(folder: str | None, recipe: str | None, as_json: bool) -> None:
    """Create a home, with one example job. Existing files are left alone."""
    home = Home(find_home(folder)) if folder else current_home()
    is_new = not home.registry.exists()
    created = create_home(home, with_example=is_new and not recipe)
    added = add_recipe(home, recipe) if recipe else []
    if as_json:
        print_json(
            {"home": str(home.root), "created": created, "added": [job["name"] for job in added]}
        )
        return
    if added:
        for job in added:
            paused = "" if job.get("enabled", True) else " (paused)"
            say(f'Added "{job["name"]}"{paused}: {job.get("description", "")}')
        say(f"\nAdjust them in {home.registry}, try each with `runner run`, then `runner resume`.")
        return

    say(f"Created a home in {home.root}" if is_new else f"{home.root} is already a home.")
    found_unaided = find_home() == str(home.root)
    runner = "runner" if found_unaided else f"runner --home {shlex.quote(str(home.root))}"
    if is_new:
        say(f"\nTry the example job, then have it ticked every minute:\n  {runner} run hello")
        say(f"  {runner} install")
        say(f"\nFailures reach nobody until you say where:\n  {runner} settings set alert TARGET")
