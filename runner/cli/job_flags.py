"""The flags of `add` and `edit`: one for each job field, made from the table of fields."""

from collections.abc import Collection, Iterable
from copy import copy
from typing import Any, cast, get_origin

import click

from runner.console.values import in_shape, json_or_text
from runner.plugins.fields import Field, JobField
from runner.plugins.loading import load_plugins
from runner.registry.core_fields import JOB_FIELDS

_SINGULAR = {"params": "param", "args": "arg", "tags": "tag", "secrets": "secret"}


class JobCommand(click.Command):
    """A command that gets a flag for each job field before it is used."""

    fields: dict[str, Field]

    def with_flags(self, disabled_plugins: Collection[str]) -> "JobCommand":
        # The fields of a home's drop-ins get no flag, and are reached with --set.
        declared = load_plugins(None, disabled_plugins).of(JobField).values()
        by_hand = click.Option(
            ["--set", "assignments"],
            multiple=True,
            metavar="FIELD=VALUE",
            help="Any field. VALUE is JSON, or else text.",
        )
        command = copy(self)
        command.fields = {
            each.name: each for each in (*JOB_FIELDS, *declared) if each.name != "name"
        }
        command.params = [*map(_option, command.fields.values()), by_hand, *self.params]
        return command


def fields_from(flags: dict[str, Any]) -> dict[str, Any]:
    """The fields that were given, as they are to be written in the registry."""
    fields = _fields()
    given = {
        name: _written(fields[name], value)
        for name, value in flags.items()
        if name in fields and value not in (None, ())
    }
    pairs = _pairs("--set", flags["assignments"])
    return given | {name: json_or_text(text) for name, text in pairs}


def overrides_from(flags: dict[str, Any]) -> dict[str, Any]:
    """As `fields_from`, for the few flags that `run` has."""
    given = {"args": list(flags["args"]) or None, "prompt": flags["prompt"]}
    for field in JOB_FIELDS:
        if _is_mapping(field) and flags.get(field.name):
            given[field.name] = _mapping(field, flags[field.name])
    return {name: value for name, value in given.items() if value is not None}


def is_mapping(name: str) -> bool:
    return name in _fields() and _is_mapping(_fields()[name])


def _fields() -> dict[str, Field]:
    return cast(JobCommand, click.get_current_context().command).fields


def _is_mapping(field: Field) -> bool:
    return get_origin(field.type) is dict


def _option(field: Field) -> click.Option:
    flag = "--" + field.name.replace("_", "-")
    if field.type is bool:
        pair = "--no-agent/--allow-agent" if flag == "--no-agent" else f"{flag}/--not-{flag[2:]}"
        return click.Option([pair, field.name], default=None, help=field.help)
    flags = [f"--{_SINGULAR[field.name]}", flag] if field.name in _SINGULAR else [flag]
    metavar = "KEY=VALUE" if _is_mapping(field) else "|".join(field.choices) or "VALUE"
    return click.Option([*flags, field.name], multiple=True, metavar=metavar, help=field.help)


def _written(field: Field, given: bool | tuple[str, ...]) -> Any:
    if isinstance(given, bool):
        return given
    if _is_mapping(field):
        return _mapping(field, given)
    # One --arg is one argument, whatever spaces it holds.
    if len(given) > 1 or field.name == "args":
        return list(given)
    return in_shape(given[0], field.type)


def _mapping(field: Field, given: tuple[str, ...]) -> dict[str, Any]:
    whole = json_or_text(given[0])
    if len(given) == 1 and isinstance(whole, dict):
        return whole
    pairs = _pairs(f"--{field.name}", given)
    # A variable is text: 1.10 must not become 1.1.
    return {key: text if field.name == "env" else json_or_text(text) for key, text in pairs}


def _pairs(flag: str, given: Iterable[str]) -> Iterable[tuple[str, str]]:
    for text in given:
        key, equals, value = text.partition("=")
        if not (key.strip() and equals):
            raise click.BadParameter(f'"{text}" is not KEY=VALUE', param_hint=flag)
        yield key.strip(), value
