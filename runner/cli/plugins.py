"""`plugins` and `new`."""

import keyword
import re

import click

from runner.base.errors import RunnerError
from runner.base.home import Home
from runner.console.options import command, current_home, json_option
from runner.console.output import print_json, print_table, say
from runner.plugins.catalog import Catalog, Extension
from runner.plugins.loading import load_plugins
from runner.registry.validate import load_registry
from runner.templates import template

USAGE = {
    "collector": "--collector NAME --param who=you",
    "executor": "--executor NAME --param text=hello",
    "delivery": "--command date --deliver NAME:state/inbox",
}


@command("plugins")
@json_option
def plugins_command(as_json: bool) -> int:
    """List the plugins, what each provides, and why any failed to load."""
    catalog = _catalog(current_home())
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
