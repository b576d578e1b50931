"""All that users may build on, a line each. Run as a program, it adds new lines to offered.txt."""

import inspect
import json
import re
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import msgspec

from compatibility.stored_homes import QUESTIONS, VERSIONS, restore
from runner import api, testing
from runner.cli import cli
from runner.http import Client
from runner.meter import Meter
from runner.plugins import hookspecs
from runner.plugins.loading import load_plugins
from runner.registry.core_fields import JOB_FIELDS, SETTINGS
from runner.secrets import Secrets
from runner.views.advice import ADVICE
from runner_builtins.operator import mcp_server
from runner_builtins.operator.web import make_app
from support.chats import Receiver
from support.helpers import at, lines, wait_until

PINNED = Path(__file__).parent / "offered.txt"
# The members that docs/plugins.md offers.
MEMBERS = {
    api.Attachment: "name data",
    api.Candidate: "source name fields notes need unmapped files variables skipped rejected",
    api.Context: """checkpoint job settings run_id slot trigger now home state_dir workdir env
        expand path secrets redact operator target confine inputs seconds_left meter python""",
    api.Host: "perform cancel report forget identity is_stopping target",
    api.Input: "job time text",
    api.Message: """id key kind address target text format mentions files job run_id slot path
        unattached""",
    api.Operator: "status jobs show why history run outbox command start fresh home redact",
    api.Order: "key queue errand stop",
    api.Reply: "status ok headers text json error",
    api.RunEvent: "job run home operator target",
    api.Source: "path text timezone host_zone notes",
    api.Subject: "name fields prompt texts",
    api.Target: "address secret variable fill settings redact memory http",
    api.Transport: "check split send probe reaches_people max_attempts chat gap rest",
    Client: "request",
    Meter: "reserve settle release",
    Secrets: "get require",
    testing.ScratchHome: """path env write read write_registry add_job add_plugin run tick history
        cli json""",
}
BUILT_BY_PLUGINS = """Candidate Command DeliveryError Finding Host JobError JobField Problem
    Progress Recipe Remark Setting Usage""".split()  # noqa: SIM905

# In this order, on the newest stored home. Each is given --json.
COMMANDS = [
    *QUESTIONS,
    *("status", "list", "show agent", "plan counter", "plugins", "validate", "audit", "metrics"),
    *("doctor", "import {home}/crontab", f"why broken --at {at('08:00')}", "supervisor list"),
    *("lessons stats", "lessons search disk", "lessons add Rest.", "lessons scan"),
    *("lessons consolidate", "lessons score", "outbox", "outbox retry --target telegram:404"),
    *("outbox drop --all", "send file:sent hello", "cancel retrying", "run counter"),
    *("graduate", "replay counter", "backfill counter --from 2030-01-06 --to 2030-01-06"),
    *("run counter --dry-run", f"tick --wait --now {at('09:00')}", "new collector own"),
    *("add x --command true", "edit x --timeout 1m", "pause x", "resume x", "remove x"),
    *("install --launchd --print", "uninstall --launchd", "init {home}/another"),
    *("repair", "backup {home}/backup.tgz", "restore {home}/backup.tgz --home {home}/restored"),
    *("snooze counter 1h", "add asks --command true --approval run", "run asks", "approvals"),
    *("approve {asking}", "add too --command true --approval run", "run too", "deny {asking}"),
    *("add fails --command false", "trigger fails", "retry {failed}"),
    *("settings set max_parallel 4", "settings get max_parallel", "settings unset max_parallel"),
    *("channels set ops file:ops", "channels get ops", "channels unset ops", "plugins disk"),
    *("settings", "channels", "pause --all --until 2099-01-01", "resume --all"),
]


def offered(home):
    restore(home, VERSIONS[-1])
    found = [*_python(), *_commands(), *_servers(), *_registry(home), *_reports(home)]
    return {*found, *_what_a_run_sends(home), *(f"reason code {code}" for code in ADVICE)}


def pinned():
    return set(PINNED.read_text().splitlines())


def _python():
    public = {f"api.{name}": getattr(api, name) for name in api.__all__}
    public |= {f"hook {n}": hook for n, hook in vars(hookspecs).items() if n.startswith("runner_")}
    for name, value in public.items():
        yield name
        if inspect.isfunction(value) or name.removeprefix("api.") in BUILT_BY_PLUGINS:
            yield from _parameters(name, value)
    for kind, members in MEMBERS.items():
        assigned = re.findall(r"self\.(\w+)[ :]", inspect.getsource(kind))
        for member in {*members.split()} & {*dir(kind), *assigned}:
            yield (name := f"member {kind.__name__}.{member}")
            if inspect.isfunction(method := getattr(kind, member, None)):
                yield from _parameters(name, method)


def _parameters(name, function):
    """A new optional parameter only adds a line. Any other change takes one away."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    yield f"{name} needs ({', '.join(p.name for p in named if p.default is p.empty)})"
    for place, each in enumerate(parameters, 1):
        by_place = f" in place {place}" * (each.kind is each.POSITIONAL_OR_KEYWORD)
        yield f"{name} takes {each.name}{by_place}"


@cache
def all_commands():
    root = click.Context(cli)
    root.meta["plugins"] = load_plugins(None)
    found = [(name, cli.get_command(root, name)) for name in cli.list_commands(root)]
    for name, command in found:
        found += [(f"{name} {n}", each) for n, each in getattr(command, "commands", {}).items()]
    return {"runner": cli, **dict(found)}


def command_of(words):
    return max((name for name in all_commands() if f"{words} ".startswith(f"{name} ")), key=len)


def _commands():
    for name, command in all_commands().items():
        yield f"command {name} needs ({', '.join(p.name for p in command.params if p.required)})"
        if name in ("pause", "resume"):  # They needed names once, and still take them.
            yield f"command {name} needs ({command.params[0].name})"
        for each in command.params:
            yield from (f"command {name} takes {flag}" for flag in each.opts + each.secondary_opts)
            for choice in getattr(each.type, "choices", ()):
                yield f"command {name} takes {each.opts[0]} {choice}"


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


def _reports(home):
    yield from (f"metric {sample['name']}" for sample in home.json("metrics"))
    home.write("crontab", "0 8 * * * true\n")
    for words in COMMANDS:
        asking = home.json("approvals")[-1]["id"] if "{asking}" in words else None
        failed = "{failed}" in words and wait_until(lambda: _failed_run(home))
        argv = (word.format(home=home.path, asking=asking, failed=failed) for word in words.split())
        done = home.cli(*argv, "--json", exits=None)
        yield f"exit {done.returncode} from {words}"
        if not words.startswith(("settings", "channels")):  # Their keys are the user's data.
            printed = json.loads(done.stdout)
            yield from (f"json {command_of(words)} {path}" for path in _paths(printed))


def _failed_run(home):
    return next((run["id"] for run in home.history("fails") if run["finished_at"]), None)


def _paths(value, path=""):
    if isinstance(value, list):
        for each in value:
            yield from _paths(each, f"{path}[]")
    elif isinstance(value, dict):
        for key in filter(str.isidentifier, value):  # Any other is data, such as a path.
            yield f"{path}.{key}"
            yield from _paths(value[key], f"{path}.{key}")


def _what_a_run_sends(home):
    with Receiver() as receiver:
        attach = "env > state/variables; echo MEDIA:state/variables"
        home.add_job("sender", command=attach, deliver=f"webhook:{receiver.url}")
        home.run("sender")
    yield from (f"webhook {path}" for path in _paths(receiver.messages[0].payload))
    names = (line.partition("=")[0] for line in lines(home, "state/variables"))
    yield from (f"variable {name}" for name in names if name.startswith("RUNNER_"))


if __name__ == "__main__":
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:  # A worker may still be ending.
        everything = pinned() | offered(testing.ScratchHome(Path(scratch)))
    PINNED.write_text("".join(f"{line}\n" for line in sorted(everything)))
