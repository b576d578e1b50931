"""All that users may build on, a line each. Run as a program, it adds new lines to offered.txt."""

import inspect
import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import msgspec

from compatibility.stored_homes import QUESTIONS, VERSIONS, restore
from runner import api, testing
from runner.cli import cli
from runner.plugins import hookspecs
from runner.plugins.loading import load_plugins
from runner.registry.core_fields import JOB_FIELDS, SETTINGS
from runner_builtins.operator import mcp_server
from runner_builtins.operator.web import make_app
from support.helpers import CHECKOUT, at, lines

PINNED = Path(__file__).parent / "offered.txt"
REPORTS = [
    *QUESTIONS,
    *("status", "list", "show agent", "plan counter", "plugins", "validate", "audit", "metrics"),
    *("lessons stats", "lessons search disk", "import crontab", "run counter"),
    *(f"why broken --at {at('08:00')}", f"tick --wait --now {at('09:00')}"),
]


def offered(home):
    restore(home, VERSIONS[-1])
    found = [*_python(), *_commands(), *_servers(), *_registry(home), *_json_keys(home)]
    return {*found, *_variables(home)}


def pinned():
    return set(PINNED.read_text().splitlines())


def _python():
    manual = (CHECKOUT / "docs/plugins.md").read_text()
    documented = set(re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`", manual))))
    public = {f"api.{name}": getattr(api, name) for name in api.__all__}
    public |= {"testing.ScratchHome": testing.ScratchHome}
    public |= {f"hook {n}": hook for n, hook in vars(hookspecs).items() if n.startswith("runner_")}
    for name, value in public.items():
        yield name
        if inspect.isfunction(value):
            yield from _parameters(name, value)
        elif inspect.isclass(value):
            if re.search(rf"\b{value.__name__}\(", manual):
                yield from _parameters(name, value)
            assigned = re.findall(r"self\.(\w+)[ :]", inspect.getsource(value))
            for member in documented & {*dir(value), *assigned}:
                yield f"{name}.{member}"
                if inspect.isfunction(method := getattr(value, member, None)):
                    yield from _parameters(f"{name}.{member}", method)


def _parameters(name, function):
    """A new optional parameter only adds a line. Any other change takes one away."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    yield f"{name} needs ({', '.join(p.name for p in named if p.default is p.empty)})"
    for place, each in enumerate(parameters, 1):
        by_place = f" in place {place}" * (each.kind is each.POSITIONAL_OR_KEYWORD)
        yield f"{name} takes {each.name}{by_place}"


def _commands():
    root = click.Context(cli)
    root.meta["plugins"] = load_plugins(None)
    waiting = [(name, cli.get_command(root, name)) for name in cli.list_commands(root)]
    for name, command in waiting:
        needed = [p.name for p in command.params if p.required]
        yield f"command {name} needs ({', '.join(needed)})"
        for flag in (flag for p in command.params for flag in (*p.opts, *p.secondary_opts)):
            yield f"command {name} takes {flag}"
        waiting += [(f"{name} {n}", each) for n, each in getattr(command, "commands", {}).items()]


def _servers():
    yield from (f"route {rule}" for rule in make_app(None, "").url_map.iter_rules())
    for tool in (*mcp_server._reading(None), *mcp_server._writing(None)):
        yield from _parameters(f"mcp {tool.__name__}", tool)


def _registry(home):
    schema = json.loads(home.cli("schema").stdout)
    yield from (f"registry {path}" for path in _fields(schema, schema["$defs"]))
    for model, written in ((api.Job, JOB_FIELDS), (api.Settings, SETTINGS)):
        for field in msgspec.structs.fields(model):
            if field.default is not msgspec.NODEFAULT and field.name in (f.name for f in written):
                yield f"api.{model.__name__}.{field.name} defaults to {field.default!r}"
    for plugin in home.json("plugins"):
        yield from (f"built-in {each['kind']} {each['name']}" for each in plugin["provides"])


def _fields(schema, definitions, path=""):
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    for name, each in schema.get("properties", {}).items():
        yield f"{path}.{name}"
        yield from _fields(each, definitions, f"{path}.{name}")
    for each in [*schema.get("anyOf", []), schema.get("items"), schema.get("additionalProperties")]:
        if isinstance(each, dict):
            yield from _fields(each, definitions, path)


def _json_keys(home):
    yield from (f"metric {sample['name']}" for sample in home.json("metrics"))
    crontab = home.write("crontab", "0 8 * * * true\n")
    for words in REPORTS:
        command = re.match("lessons \\w+|\\w+", words)[0]
        argv = [str(crontab) if word == "crontab" else word for word in words.split()]
        yield from (f"json {command} {path}" for path in _paths(home.json(*argv, exits=None)))


def _paths(value, path=""):
    if isinstance(value, list):
        for each in value:
            yield from _paths(each, f"{path}[]")
    elif isinstance(value, dict):
        for key, each in value.items():
            yield f"{path}.{key}"
            yield from _paths(each, f"{path}.{key}")


def _variables(home):
    home.add_job("variables", command="env > variables")
    home.run("variables")
    names = (line.partition("=")[0] for line in lines(home, "variables"))
    return (f"variable {name}" for name in names if name.startswith("RUNNER_"))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        everything = pinned() | offered(testing.ScratchHome(Path(scratch)))
    PINNED.write_text("".join(f"{line}\n" for line in sorted(everything)))
