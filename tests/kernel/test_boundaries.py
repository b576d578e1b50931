"""What each part of the code may know. `make lint` checks the order of the layers."""

import ast
import inspect
import re
from functools import cache

import pytest

from runner import api
from runner.http import Client
from runner.meter import Meter
from runner.process.scratch import Scratch
from runner.registry.core_fields import JOB_FIELDS, SETTINGS
from runner.secrets import Secrets
from support.helpers import CHECKOUT


@cache
def nodes_of(file):
    return list(ast.walk(ast.parse(file.read_text())))


def imports_under(folder):
    for file in (CHECKOUT / folder).rglob("*.py"):
        for node in nodes_of(file):
            if isinstance(node, ast.Import):
                yield from ((file.name, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield file.name, node.module or ""


@pytest.mark.slow
def test_the_core_imports_no_plugin():
    packages = {module.split(".")[0] for _, module in imports_under("runner")}
    assert "pluggy" in packages and not packages & {"runner_builtins", "plugins"}


@pytest.mark.slow
def test_plugins_import_only_the_api():
    of_core = {module for _, module in imports_under("plugins") if module.split(".")[0] == "runner"}
    assert of_core == {"runner.api"}


def test_built_ins_use_only_documented_members():
    """This goes by names, so a member of another class with the same name counts as a use."""
    namesakes = {"add", "args", "index", "read", "remove", "size", "values"}
    code = " ".join(re.findall(r"`([^`]+)`", (CHECKOUT / "docs/api.md").read_text()))
    documented = {*re.findall(r"\w+", code), *(field.name for field in (*JOB_FIELDS, *SETTINGS))}
    classes = [each for name in api.__all__ if isinstance(each := getattr(api, name), type)]
    members = {
        name
        for each in (*classes, Client, Meter, Scratch, Secrets)
        for name in (*dir(each), *re.findall(r"self\.(\w+)[ :]", inspect.getsource(each)))
        if not name.startswith("_")
    }
    sources = (file.read_text() for file in (CHECKOUT / "plugins").rglob("*.py"))
    used = {name for source in sources for name in re.findall(r"[\w)]\.(\w+)", source)}
    assert len(members & used) > 100 and {*api.__all__} <= documented
    assert (members & used) - documented - namesakes == set()


def test_the_kernel_names_no_feature():
    """`Job` and `Settings` keep their released attributes, and the one schema has every table."""
    feature = re.compile(
        r"(?<![a-z-])(agent|alert|budget|heartbeat(?!_ok)|importer|pipeline|remote"
        r"|approv|backfill|chat_control|graduat|replay)"
    )
    naming = set()
    for layer in ("engine", "registry", "plugins", "ledger", "process", "model", "base"):
        for file in (CHECKOUT / "runner" / layer).rglob("*.py"):
            nodes = nodes_of(file)
            names = (getattr(node, key, "") for node in nodes for key in ("id", "attr", "name"))
            if feature.search(" ".join(filter(None, names)).lower()):
                naming.add(f"{layer}/{file.name}")
    assert naming == {"model/job.py", "model/settings.py"}


def test_sql_is_only_in_the_ledger_and_in_the_features_stores():
    statement = re.compile(r"\b(SELECT|INSERT|UPDATE|DELETE FROM|REPLACE INTO|PRAGMA) ")
    files = [f for f in (CHECKOUT / "runner").rglob("*.py") if statement.search(f.read_text())]
    assert {f.name for f in files if f.parent.name != "ledger"} == {"store.py"}
