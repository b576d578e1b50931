"""Arguments and options that several commands share."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from zoneinfo import ZoneInfo

import click

from runner.base.errors import EXPECTED
from runner.base.home import Home
from runner.base.times import parse_instant
from runner.locate import find_home


class _Number(click.ParamType):  # type: ignore[type-arg]
    """As `click.IntRange`, but the help does not show a limit that only SQLite cares about."""

    name = "integer"

    def __init__(self, least: int, most: int) -> None:
        self._range = click.IntRange(least, most)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return self._range.convert(value, param, ctx)


ID, LIMIT = _Number(1, 2**62), _Number(0, 10**9)


def _remember_home(ctx: click.Context, _: click.Parameter, named: str | None) -> None:
    if named:
        ctx.meta["home"] = named


home_option = click.option(
    "--home",
    metavar="DIR",
    type=click.Path(file_okay=False),
    expose_value=False,
    is_eager=True,
    callback=_remember_home,
    help="The home: else $RUNNER_HOME, this folder if it is one, or ~/.runner.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def current_home(ctx: click.Context | None = None) -> Home:
    return Home(find_home((ctx or click.get_current_context()).meta.get("home")))


def command(name: str, **settings: Any) -> Callable[[Callable[..., Any]], click.Command]:
    """A command that takes `--home` after its name too."""
    return lambda function: home_option(click.command(name, **settings)(function))


def _job_names(ctx: click.Context, _: click.Parameter, typed: str) -> list[str]:
    from runner.registry.document import read_document

    with suppress(*EXPECTED):
        # Not the validated registry: pressing Tab must not run plugin code.
        jobs = read_document(current_home(ctx).registry)["jobs"]
        names = (job.get("name") for job in jobs if isinstance(job, dict))
        return [name for name in names if isinstance(name, str) and name.startswith(typed)]
    return []


def job_argument(name: str = "name", **settings: Any) -> Callable[[Any], Any]:
    metavar = "JOB" if settings.get("required", True) else "[JOB]"
    if settings.get("nargs") == -1:
        metavar += "..."
    return click.argument(name, metavar=metavar, shell_complete=_job_names, **settings)


def instant_of(flag: str, text: str, zone: ZoneInfo) -> float:
    try:
        return parse_instant(text, zone)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint=flag) from None
