"""The core imports no plugin, and a plugin imports nothing of the core but `runner.api`."""

import ast

from support.helpers import CHECKOUT


def imports_under(folder):
    for file in (CHECKOUT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from ((file.name, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield file.name, node.module or ""


def test_the_core_imports_no_plugin():
    packages = {module.split(".")[0] for _, module in imports_under("runner")}
    assert "pluggy" in packages and not packages & {"runner_builtins", "plugins"}


def test_plugins_import_only_the_api():
    of_core = {module for _, module in imports_under("plugins") if module.split(".")[0] == "runner"}
    assert of_core == {"runner.api"}
