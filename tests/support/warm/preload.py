"""What a warm parent imports before it forks."""

import gc
import importlib.metadata
import pkgutil
import sys
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module

# The product imports these on first use.
_COMMON = ["cron_descriptor", "croniter", "dotenv.parser", "filelock", "requests", "tzlocal"]
_COMMON += ["rich.console", "rich.table"]
_MODELS = ["pydantic_ai.models.anthropic", "pydantic_ai.models.openai", "genai_prices.data"]
_MODELS += ["anthropic.resources.beta", "openai.resources.chat"]
_LIBRARIES = {"core": _COMMON, "agents": _COMMON + _MODELS}

# Few commands need these, and they would slow down every fork.
_LARGE = ["flask", "mcp", "procrastinate", "psycopg", "pydantic_ai", "pytest"]


def preload(parent):
    gc.disable()
    for name in _LIBRARIES[parent]:
        with suppress(ImportError):
            import_module(name)
    with _refusing(_LARGE):
        _import_all("runner")
        _import_all("runner_builtins")
    # No test installs a package here, so one search of the installed ones serves every command.
    importlib.metadata.entry_points = cache(importlib.metadata.entry_points)
    importlib.metadata.entry_points(group="tickrunner")
    gc.freeze()  # Otherwise a child's first collection would copy every page.
    gc.enable()


def _import_all(package):
    """A module that fails is left to the command that needs it, which then reports the error."""
    with suppress(Exception):
        for module in pkgutil.iter_modules(getattr(import_module(package), "__path__", [])):
            _import_all(f"{package}.{module.name}")


@contextmanager
def _refusing(names):
    absent = [name for name in names if name not in sys.modules]
    sys.modules.update(dict.fromkeys(absent))
    yield
    for name in absent:
        del sys.modules[name]
