"""Finding and importing plugins. One that fails is recorded, and costs only its own jobs."""

import importlib.util
import signal
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from pathlib import Path
from threading import current_thread, main_thread
from types import FunctionType, MethodType, ModuleType

import pluggy

from runner.base.errors import explain
from runner.base.home import Home
from runner.plugins import hookspecs
from runner.plugins.boundary import guard
from runner.plugins.catalog import BUILT_IN, Catalog, Extension, Plugin
from runner.plugins.features import feature_modules

MAX_IMPORT_SECONDS = 10
_FUNCTIONS = (FunctionType, MethodType)


def load_plugins(
    home: Home | None,
    disabled: Collection[str] = (),
    *,
    with_features: bool = True,
    all_built_ins: bool = False,
) -> Catalog:
    """Features, built-ins, other packages, then the home's drop-ins. The last of a name wins."""
    catalog = Catalog(pluggy.PluginManager(hookspecs.PROJECT))
    catalog.manager.add_hookspecs(hookspecs)
    for module in feature_modules("plugin") if with_features else ():
        catalog.manager.register(module)  # It is our own code, so it needs no boundary.
    for plugin, load in [*_installed(), *(_drop_ins(home) if home else ())]:
        catalog.plugins.append(plugin)
        plugin.disabled = plugin.name in disabled and not (all_built_ins and plugin.is_built_in)
        if not plugin.disabled:
            _register(catalog, plugin, load)
    return catalog


def _installed() -> Iterator[tuple[Plugin, Callable[[], object]]]:
    from importlib.metadata import entry_points

    def is_built_in(module: str) -> bool:
        return module.startswith("runner_builtins.")

    for point in sorted(
        entry_points(group=hookspecs.PROJECT), key=lambda one: not is_built_in(one.module)
    ):
        source = BUILT_IN if is_built_in(point.module) else f"the module {point.module}"
        yield Plugin(point.name, source), point.load


def _drop_ins(home: Home) -> Iterator[tuple[Plugin, Callable[[], object]]]:
    for path in sorted(home.plugins.glob("*.py")):
        if not path.name.startswith(("_", ".", "test_", "conftest.")):
            yield Plugin(path.stem, f"plugins/{path.name}"), partial(_import_file, path)


def _import_file(path: Path) -> object:
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # For `import _helpers`. Last, so that it hides nothing.
    # The prefix keeps a drop-in named `json.py` from hiding the real module.
    spec = importlib.util.spec_from_file_location(f"runner_drop_in_{path.stem}", path)
    assert spec
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # Compiled here, because a cached .pyc misses an edit of the same size in the same second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


@contextmanager
def _time_limit() -> Iterator[None]:
    """An import that never returns would stop every tick."""

    def give_up(*_: object) -> None:
        raise SystemExit(f"importing it took over {MAX_IMPORT_SECONDS}s")

    if current_thread() is not main_thread():
        yield
        return
    handler = signal.signal(signal.SIGALRM, give_up)
    timer = signal.setitimer(signal.ITIMER_REAL, MAX_IMPORT_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)


def _extension(value: object) -> object:
    return vars(value).get("registered_as") if isinstance(value, type) else value


def _register(catalog: Catalog, plugin: Plugin, load: Callable[[], object]) -> None:
    manager, key = catalog.manager, f"{plugin.name} ({plugin.source})"
    try:
        with redirect_stdout(sys.stderr), _time_limit():  # A print must not spoil `--json`.
            module = load()
        plugin.module = getattr(module, "__name__", None)
        offered = [
            each for each in map(_extension, vars(module).values()) if isinstance(each, Extension)
        ]
        if _may_have_hooks(manager, module):
            offered += _register_hooks(manager, plugin, module, key)
    except (Exception, SystemExit) as error:
        if manager.has_plugin(key):
            manager.unregister(name=key)
        plugin.error = explain(error)
        catalog.notes.append(f"{plugin.source} failed to load: {plugin.error}")
        return
    for extension in offered:
        catalog.add(plugin, extension)


def _may_have_hooks(manager: pluggy.PluginManager, module: object) -> bool:
    """Most plugins have none, and pluggy's own search would be half of a short command."""
    functions = (name for name, value in vars(module).items() if isinstance(value, _FUNCTIONS))
    return not isinstance(module, ModuleType) or any(
        manager.parse_hookimpl_opts(module, name) for name in functions
    )


def _register_hooks(
    manager: pluggy.PluginManager, plugin: Plugin, module: object, key: str
) -> list[Extension]:
    """Returns what the plugin's `runner_register` offers."""
    manager.register(module, key)
    manager.check_pending()  # Refuses a misspelt hook.
    offered: list[Extension] = []
    for caller in manager.get_hookcallers(module) or ():
        for hook in (each for each in caller.get_hookimpls() if each.plugin is module):
            guard(plugin, hook, hookspecs.ANSWERS.get(caller.name))
            if caller.name == "runner_register":
                offered += hook.function() or ()  # type: ignore[arg-type]
    return offered
