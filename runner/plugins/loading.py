"""Finding and importing plugins. One that fails is recorded, and costs only its own jobs."""

import importlib.util
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import redirect_stdout
from functools import partial
from operator import attrgetter
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from typing import Any

import pluggy
from msgspec.structs import replace

from runner.base import quick_exit
from runner.base.errors import explain
from runner.base.home import Home
from runner.plugins import hookspecs
from runner.plugins.boundary import bounded, guard
from runner.plugins.catalog import BUILT_IN, Catalog, EntryPoint, Extension, Plugin
from runner.plugins.extensions import Delivery
from runner.plugins.faults import Faults
from runner.plugins.features import feature_modules
from runner.plugins.fields import Field

_FUNCTIONS = (FunctionType, MethodType)
_HOOK_MARK = f"{hookspecs.PROJECT}_impl"  # The attribute that `hookimpl` sets.
_IN_ANY_ORDER = {
    f"runner_{name}"
    for name in ("register", "check_job", "status", "diagnose", "diagnose_jobs", "audit")
}


def load_plugins(
    home: Home | None,
    disabled: Collection[str] = (),
    *,
    with_features: bool = True,
    all_built_ins: bool = False,
    installed: list[EntryPoint] | None = None,
) -> Catalog:
    """Features, built-ins, other packages, then the home's drop-ins. The last of a name wins.

    `installed` is an earlier catalog's, and spares the search if no package has changed since. It
    also tells what most built-ins offer, so that they can be imported on use.
    """
    faults = Faults(home)
    catalog = Catalog(pluggy.PluginManager(hookspecs.PROJECT), faults)
    catalog.manager.add_hookspecs(hookspecs)
    for module in feature_modules("plugin") if with_features else ():
        if hooks := _hooks_of(module):
            catalog.manager.register(hooks)  # It is our own code, so it needs no boundary.
        for field in (each for each in vars(module).values() if isinstance(each, Field)):
            catalog.add(Plugin(module.__name__, BUILT_IN, faults), field)
    catalog.installed = _find_installed() if installed is None else installed
    found = [(point, *_loader(point)) for point in catalog.installed]
    for point, name, source, load in [*found, *((None, *each) for each in _drop_ins(home))]:
        catalog.plugins.append(plugin := Plugin(name, source, faults))
        plugin.disabled = plugin.name in disabled and not (all_built_ins and plugin.is_built_in)
        if plugin.disabled:
            continue
        if point and point.offers is not None:
            plugin.module = point.module
            catalog.load_on_use(
                point.offers, partial(_register, catalog, plugin, load, is_late=True)
            )
            continue
        if not plugin.is_built_in:
            quick_exit.forgo()
        _register(catalog, plugin, load)
        if point and plugin.is_built_in and not (plugin.error or plugin.disabled):
            point.offers = _offers(catalog, plugin)
    return catalog


def _offers(catalog: Catalog, plugin: Plugin) -> list[str] | None:
    """None if it must be loaded in its turn, which decides the order of its hooks."""
    module = catalog.manager.get_plugin(_key(plugin))
    hooks = {each.name for each in (module and catalog.manager.get_hookcallers(module)) or ()}
    words = (word for each in plugin.provides for word in (each.kind, each.name))
    return sorted({*hooks, *words}) if hooks <= _IN_ANY_ORDER else None


def _key(plugin: Plugin) -> str:
    return f"{plugin.name} ({plugin.source})"


def _find_installed() -> list[EntryPoint]:
    from importlib.metadata import entry_points

    found = entry_points(group=hookspecs.PROJECT)
    points = [EntryPoint(each.name, each.module, each.attr or "") for each in found]
    return sorted(points, key=lambda point: not point.is_built_in)


def _loader(point: EntryPoint) -> tuple[str, str, Callable[[], object]]:
    def load() -> object:
        module = importlib.import_module(point.module)
        return attrgetter(point.attribute)(module) if point.attribute else module

    return point.name, BUILT_IN if point.is_built_in else f"the module {point.module}", load


def _drop_ins(home: Home | None) -> Iterator[tuple[str, str, Callable[[], object]]]:
    for path in sorted(home.plugins.glob("*.py")) if home else ():
        if not path.name.startswith(("_", ".", "test_", "conftest.")):
            yield path.stem, f"plugins/{path.name}", partial(_import_file, path)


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


def _extension(value: object) -> object:
    return vars(value).get("registered_as") if isinstance(value, type) else value


def _register(
    catalog: Catalog, plugin: Plugin, load: Callable[[], object], *, is_late: bool = False
) -> None:
    """A built-in that `is_late` leaves its names to the plugins that would have replaced it."""
    manager, key = catalog.manager, _key(plugin)
    try:
        with redirect_stdout(sys.stderr):  # A print must not spoil `--json`.
            module = bounded(plugin, "its import", load)
        plugin.faults.worked(plugin.name, "its import")
        plugin.module = getattr(module, "__name__", None)
        offered = [
            each for each in map(_extension, vars(module).values()) if isinstance(each, Extension)
        ]
        if hooks := _hooks_of(module):
            offered += _register_hooks(manager, plugin, hooks, key)
    except Exception as error:
        if manager.has_plugin(key):
            manager.unregister(name=key)
        if isinstance(error, ModuleNotFoundError) and f"{error.name}".startswith(
            "runner.features."
        ):
            plugin.disabled = True  # The feature that it extends has been deleted.
            return
        plugin.error = explain(error)
        catalog.notes.append(f"{plugin.source} failed to load: {plugin.error}")
        return
    for extension in offered:
        guarded = extension if plugin.is_built_in else _with_deadline(plugin, extension)
        catalog.add(plugin, guarded, replace=not is_late)


def _with_deadline(plugin: Plugin, extension: Extension) -> Extension:
    """A field's parser and a delivery's check run whenever the registry is read, as hooks do."""

    def bound(part: str, function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def call(value: Any) -> Any:
            answer = bounded(plugin, part, partial(function, value))
            plugin.faults.worked(plugin.name, part)
            return answer

        return call

    if isinstance(extension, Field) and extension.parse:
        return replace(extension, parse=bound(f'reading "{extension.name}"', extension.parse))
    if isinstance(extension, Delivery):
        extension.check = bound(f'checking a target "{extension.name}"', extension.transport.check)
    return extension


def _hooks_of(module: object) -> object | None:
    """A module with only its hooks. pluggy's search of every name is half of a short command."""
    if not isinstance(module, ModuleType):
        return module
    functions = {name: each for name, each in vars(module).items() if isinstance(each, _FUNCTIONS)}
    hooks = {name: each for name, each in functions.items() if hasattr(each, _HOOK_MARK)}
    vars(stand_in := ModuleType(module.__name__)).update(hooks)
    return stand_in if hooks else None


def _register_hooks(
    manager: pluggy.PluginManager, plugin: Plugin, module: object, key: str
) -> list[Extension]:
    """Returns what the plugin's `runner_register` offers."""
    manager.register(module, key)
    manager.check_pending()  # Refuses a misspelt hook.
    offered: list[Extension] = []
    for caller in manager.get_hookcallers(module) or ():
        for hook in (each for each in caller.get_hookimpls() if each.plugin is module):
            guard(plugin, caller.name, hook, hookspecs.ANSWERS.get(caller.name))
            if caller.name == "runner_register":
                offered += hook.function() or ()  # type: ignore[arg-type]
    return offered
