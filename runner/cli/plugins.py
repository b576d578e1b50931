"""`plugins` and `new`."""

import keyword
import re
from textwrap import indent
from typing import Any

import click
import orjson

from runner.base.errors import RunnerError, did_you_mean, explain
from runner.base.home import Home
from runner.console.options import command, current_home, json_option
from runner.console.output import print_json, print_table, say
from runner.plugins.catalog import Catalog, Extension, Plugin
from runner.plugins.fields import JobField, Setting
from runner.plugins.loading import load_plugins
from runner.registry.core_fields import JOB_FIELDS, SETTINGS
from runner.registry.validate import load_registry
from runner.templates import template
from runner.views.extensions import describe

USAGE = {
    "collector": "--collector NAME --param who=you",
    "executor": "--executor NAME --param text=hello",
    "delivery": "--command date --deliver NAME:state/inbox",
}


@command("plugins")
@click.argument("name", required=False)
@json_option
def plugins_command(name: str | None, as_json: bool) -> int:
    """List the plugins, or describe one, or a collector and its params."""
    catalog = _catalog(current_home())
    if name is not None:
        _describe(catalog, name.strip(), as_json)
        return 0
    plugins = [
        {
            "name": plugin.name,
            "source": plugin.source,
            "status": "failed" if plugin.error else "disabled" if plugin.disabled else "ok",
            "provides": [{"kind": each.kind, "name": each.name} for each in plugin.provides],
            "error": plugin.error,
        }
        for plugin in catalog.plugins
    ]
    if as_json:
        print_json(plugins)
    else:
        rows = (
            (each.name, shown["status"], each.source, each.error or _in_words(each.provides))
            for each, shown in zip(catalog.plugins, plugins, strict=True)
        )
        print_table(("PLUGIN", "STATUS", "FROM", "PROVIDES"), rows)
    return 1 if any(plugin.error for plugin in catalog.plugins) else 0


def _describe(catalog: Catalog, name: str, as_json: bool) -> None:
    """All that has this name, and all that a plugin of this name provides."""
    found = []
    for plugin in catalog.plugins:
        for each in plugin.provides:
            is_replaced = catalog.offered(each.kind).get(each.name) is not each
            if name in (plugin.name, each.name) and not is_replaced:
                found.append(_described(plugin, each))
    # The runner's own fields come from no plugin.
    fields = [*JOB_FIELDS, *SETTINGS, *catalog.of(JobField).values(), *catalog.of(Setting).values()]
    found = found or [describe(None, each) for each in fields if each.name == name]
    found = found or [_bare_plugin(catalog, name)]
    if as_json:
        print_json(found)
        return
    for place, about in enumerate(found):
        say("\n" * bool(place) + f"{about['kind']} {about['name']} ({about['source']})")
        for line in filter(None, [about["help"], about["type"] and f"Takes: {about['type']}"]):
            say(indent(line, "  "))
        if about["params"]:
            say("")
            print_table(("PARAM", "TYPE", "DEFAULT", "MEANING"), map(_param_row, about["params"]))


def _described(plugin: Plugin, extension: Extension) -> dict[str, Any]:
    try:
        return describe(plugin, extension)
    except Exception as error:  # Its annotations are the plugin's code.
        raise RunnerError(f'"{extension.name}" cannot be described: {explain(error)}') from None


def _bare_plugin(catalog: Catalog, name: str) -> dict[str, Any]:
    plugin = next((each for each in catalog.plugins if each.name == name), None)
    if not plugin:
        known = {it.name for each in catalog.plugins for it in each.provides}
        known |= {each.name for each in catalog.plugins}
        hint = did_you_mean(name, known) or "; `runner plugins` lists them"
        raise RunnerError(f'no plugin is or provides "{name}"{hint}')
    if plugin.error or plugin.disabled:
        cause = f"failed to load: {plugin.error}" if plugin.error else "is disabled"
        raise RunnerError(f'the plugin "{name}" {cause}')
    about = {"kind": "plugin", "name": name, "plugin": name, "source": plugin.source}
    return about | {"help": "It provides nothing by name.", "type": None, "params": None}


def _param_row(param: dict[str, Any]) -> tuple[str, ...]:
    default = "" if param["default"] is None else orjson.dumps(param["default"]).decode()
    return param["name"], param["type"], "required" if param["required"] else default, param["help"]


def _in_words(provides: list[Extension]) -> str:
    return ", ".join(f"{each.kind} {each.name}" for each in provides)


def _catalog(home: Home) -> Catalog:
    return load_registry(home).plugins if home.registry.exists() else load_plugins(home)


@command("new")
@click.argument("kind", type=click.Choice(list(USAGE)))
@click.argument("name")
@json_option
def new_command(kind: str, name: str, as_json: bool) -> None:
    """Write a working plugin into the home, with its test."""
    reserved = keyword.iskeyword(name) or name in (kind, "conftest") or name.startswith("test_")
    if reserved or not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name):
        raise click.BadParameter(
            f'"{name}" cannot name a plugin; use a lower-case Python name such as my_{kind}',
            param_hint="NAME",
        )
    home = current_home()
    home.require_registry()
    home.require_ownership()
    for plugin in _catalog(home).plugins:
        if any((each.kind, each.name) == (kind, name) for each in plugin.provides):
            raise RunnerError(f'there is already a {kind} "{name}", from {plugin.source}')
    files = {home.plugins / f"{name}.py": kind, home.root / f"tests/test_{name}.py": f"{kind}_test"}
    for path in files:
        if path.exists():
            raise RunnerError(f"{path} already exists")
    for path, template_name in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(template(template_name).replace("NAME", name), encoding="utf-8")

    plugin_file, test_file = map(str, files)
    if as_json:
        print_json({"plugin": plugin_file, "test": test_file})
    else:
        say(f"Wrote {plugin_file}\n  and {test_file}, for pytest.\n\nTry it:")
        say(f"  runner add try-{name} {USAGE[kind].replace('NAME', name)}\n  runner run try-{name}")
