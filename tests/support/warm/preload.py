"""The work that a warm parent does once, so that none of its children has to."""

import gc
import importlib.metadata
import pkgutil
import sys
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module

import pluggy

from support.warm.models import prepare_model_libraries

_PROJECT = "tickrunner"

# The product imports these on first use.
_LIBRARIES = [
    *("cron_descriptor", "croniter", "dotenv.parser", "encodings.idna", "encodings.utf_8_sig"),
    *("filelock", "requests", "rich.console", "rich.table", "tzlocal"),
]

# Few commands need these, and they would slow down every fork.
_LARGE = ["flask", "mcp", "procrastinate", "psycopg", "pydantic_ai", "pytest"]


def preload(parent):
    gc.disable()
    for name in _LIBRARIES:
        with suppress(ImportError):
            import_module(name)
    if parent == "agents":
        prepare_model_libraries()
    with _refusing(_LARGE):
        _import_all("runner")
        _import_all("runner_builtins")
    _remember_plugins()
    import_module("runner.base.disk").RESERVE_BYTES = 1 << 16  # Or the homes would take gigabytes.
    gc.freeze()  # Otherwise a child's first collection would copy every page.
    gc.enable()


def _import_all(package):
    """A module that fails is left to the command that needs it, which then reports the error."""
    with suppress(Exception):
        for module in pkgutil.iter_modules(getattr(import_module(package), "__path__", [])):
            _import_all(f"{package}.{module.name}")


def _remember_plugins():
    """Searching for the installed plugins and their hooks is over half of a short command.

    Both searches are cached here. Drop-ins are new modules, so they are still searched each time.
    """
    importlib.metadata.entry_points = cache(importlib.metadata.entry_points)
    manager, parse = pluggy.PluginManager(_PROJECT), pluggy.PluginManager.parse_hookimpl_opts
    known = {}
    for point in importlib.metadata.entry_points(group=_PROJECT):
        if module := sys.modules.get(point.module):
            known |= {(id(module), name): parse(manager, module, name) for name in dir(module)}

    def parse_once(self, plugin, name):
        key = id(plugin), name
        return known[key] if key in known else parse(self, plugin, name)

    pluggy.PluginManager.parse_hookimpl_opts = parse_once


@contextmanager
def _refusing(names):
    absent = [name for name in names if name not in sys.modules]
    sys.modules.update(dict.fromkeys(absent))
    yield
    for name in absent:
        del sys.modules[name]
