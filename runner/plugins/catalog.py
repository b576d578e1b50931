"""All that the loaded plugins offer, by kind and name."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cache
from threading import RLock
from typing import Any, ClassVar, TypeVar

import msgspec
import pluggy

from runner.base.errors import did_you_mean
from runner.model.job import Job
from runner.plugins.faults import Faults

BUILT_IN = "built in"


class Extension:
    """Something that a plugin offers under a name. Each subclass is one kind."""

    __slots__ = ()
    kind: ClassVar[str]
    name: str

    def is_used_by(self, job: Job) -> bool:
        return False


Kind = TypeVar("Kind", bound=Extension)


class EntryPoint(msgspec.Struct, array_like=True):
    name: str
    module: str
    attribute: str
    offers: list[str] | None = None  # Its kinds, names and hooks, if it can be imported on use.

    @property
    def is_built_in(self) -> bool:
        return self.module.startswith("runner_builtins.")


class Plugin(msgspec.Struct):
    name: str
    source: str
    faults: Faults
    provides: list[Extension] = []
    module: str | None = None
    error: str | None = None
    disabled: bool = False

    @property
    def is_built_in(self) -> bool:
        return self.source == BUILT_IN

    def is_used_by(self, job: Job) -> bool:
        return any(extension.is_used_by(job) for extension in self.provides)


class Catalog:
    def __init__(self, manager: pluggy.PluginManager, faults: Faults) -> None:
        self.manager = manager
        self._faults = faults
        self.hook: Any = _Hooks(self)
        self.plugins: list[Plugin] = []
        self.installed: list[EntryPoint] = []
        self.notes: list[str] = []
        self._by_kind: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        self._deferred: defaultdict[str, list[Callable[[], None]]] = defaultdict(list)
        self._loading = RLock()

    def load_on_use(self, offers: list[str], load: Callable[[], None]) -> None:
        """`load` is called when the first of these kinds, names or hooks is asked for."""
        once = cache(load)
        for each in offers:
            self._deferred[each].append(once)

    def load_deferred(self, wanted: str) -> None:
        with self._loading:
            for load in self._deferred.pop(wanted, ()):
                load()

    def add(self, plugin: Plugin, extension: Extension, *, replace: bool = True) -> None:
        table = self._by_kind[extension.kind]
        if table.get(extension.name, extension) is not extension:
            if not replace:
                return
            self.notes.append(f'{plugin.source} replaces the {extension.kind} "{extension.name}"')
        table[extension.name] = extension
        plugin.provides.append(extension)

    def of(self, kind: type[Kind]) -> dict[str, Kind]:
        return self.offered(kind.kind)

    def offered(self, kind: str) -> dict[str, Any]:
        """As `of`, for a kind as `runner plugins` names it."""
        self.load_deferred(kind)
        return self._by_kind[kind]

    def providers_of(self, names: Collection[str]) -> list[Plugin]:
        for name in names:
            self.load_deferred(name)
        return [each for each in self.plugins if any(it.name in names for it in each.provides)]

    @property
    def failed(self) -> list[Plugin]:
        return [plugin for plugin in self.plugins if plugin.error]

    def troubles(self) -> dict[str, str]:
        """For each plugin that is at fault now, as far as any process knows: the cause."""
        enabled = {plugin.name for plugin in self.plugins if not plugin.disabled}
        found = {
            each.plugin: each.cause for each in self._faults.stored() if each.plugin in enabled
        }
        return found | {plugin.name: plugin.error or "" for plugin in self.failed}

    def unknown(self, kind: str, name: str, known: Iterable[str]) -> str:
        """The message for a name that nothing offers, with the likely cause."""
        message = f'unknown {kind} "{name}"{did_you_mean(name, known)}'
        for plugin in [plugin for plugin in self.failed if plugin.name == name] or self.failed:
            message += f" ({plugin.source} failed to load: {plugin.error})"
        return message

    def wrappers(self, job: Job) -> list[Any]:
        """Those that the job's fields ask for, innermost first."""
        by_field = sorted(self.offered("wrapper").items())
        return [wrapper for field, wrapper in by_field if job.fields.get(field)]


class _Hooks:
    """pluggy's hooks. Asking for one first imports the built-ins that implement it."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def __getattr__(self, name: str) -> pluggy.HookCaller:
        self._catalog.load_deferred(name)
        caller: pluggy.HookCaller = getattr(self._catalog.manager.hook, name)
        setattr(self, name, caller)
        return caller
