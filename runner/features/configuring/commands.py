"""`settings` and `channels`."""

from typing import Any

import click
import orjson

from runner.console.options import command, current_home, home_option, json_option
from runner.console.output import print_facts, print_json, say
from runner.features.configuring.sections import Channels, Section, Settings

SECTION = "Edit"


def _group(kind: type[Section], help: str, value: str, examples: str) -> click.Command:
    noun = kind.noun

    @command("get", help=f"Show a {noun}, or all that are set. Secrets are masked.")
    @click.argument("name", required=False)
    @json_option
    def get(name: str | None, as_json: bool) -> None:
        found = kind(current_home()).get(name)
        if as_json:
            print_json(found)
        elif name is None and found:
            print_facts((key, _as_typed(each)) for key, each in found.items())
        elif name is None:
            say(f"No {noun} is set; see `runner {kind.key} set --help`.")
        elif (shown := found[name.strip()]) is None:
            say(f"{name} is not set, so its default applies.", err=True)
        else:
            say(_as_typed(shown))

    @command("set", help=f"Set a {noun}. Several values make a list.\n\n\b\n{examples}")
    @click.argument("name")
    @click.argument("values", metavar=f"{value}...", nargs=-1, required=True)
    @json_option
    def set_(name: str, values: tuple[str, ...], as_json: bool) -> None:
        section, name = kind(current_home()), name.strip()
        warnings = section.set(name, values)
        shown = section.get(name)
        _report(shown, f'Set "{name}" to {_as_typed(shown[name])}', warnings, as_json)

    @command("unset", help=f"Remove a {noun}.")
    @click.argument("name")
    @json_option
    def unset(name: str, as_json: bool) -> None:
        warnings = kind(current_home()).unset(name := name.strip())
        _report({name: None}, f'Removed the {noun} "{name}".', warnings, as_json)

    @click.group(kind.key, help=help, commands=[get, set_, unset], invoke_without_command=True)
    @json_option
    @home_option
    @click.pass_context
    def group(ctx: click.Context, as_json: bool) -> None:
        if not ctx.invoked_subcommand:
            ctx.invoke(get, name=None, as_json=as_json)

    return group


def _report(result: dict[str, Any], in_words: str, warnings: list[str], as_json: bool) -> None:
    for warning in warnings:
        say(f"warning: {warning}", err=True)
    if as_json:
        print_json(result)
    else:
        say(in_words)


def _as_typed(value: object) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


settings_command = _group(
    Settings,
    "Show and change the registry's settings.",
    "VALUE",
    "runner settings set timezone Europe/Berlin\nrunner settings set retention.max_age 90d",
)
channels_command = _group(
    Channels,
    "Show and change the channels: your own names for targets.",
    "TARGET",
    "runner channels set ops telegram:-1001234567890 file:state/ops.log",
)
