"""All that the loaded plugins offer, by kind and name."""

from collections.abc import Iterable
from typing import Any

import msgspec
import pluggy

from runner.errors import did_you_mean, explain
from runner.plugins import hookspecs
from runner.plugins.extensions import (
    Agent,
    CliCommand,
    Collector,
    Delivery,
    Executor,
    Importer,
    Recipe,
    Tool,
    Wrapper,
)
from runner.registry.fields import JobField, Setting
from runner.registry.model import Job, Problem, Settings

Extension = (
    Collector
    | Executor
    | Delivery
    | Agent
    | Tool
    | Wrapper
    | Importer
    | Recipe
    | CliCommand
    | JobField
    | Setting
)


class Plugin(msgspec.Struct):
    name: str
    source: str
    provides: list[tuple[str, str]] = []  # Kind and name.
    module: str | None = None
    error: str | None = None
    disabled: bool = False


class Catalog:
    def __init__(self) -> None:
        self.manager = pluggy.PluginManager(hookspecs.PROJECT)
        self.manager.add_hookspecs(hookspecs)
        self.plugins: list[Plugin] = []
        self.notes: list[str] = []
        self.collectors: dict[str, Collector] = {}
        self.executors: dict[str, Executor] = {}
        self.deliveries: dict[str, Delivery] = {}
        self.agents: dict[str, Agent] = {}
        self.tools: dict[str, Tool] = {}
        self.importers: dict[str, Importer] = {}
        self.commands: dict[str, CliCommand] = {}
        self.recipes: dict[str, Recipe] = {}
        self._wrappers: dict[str, Wrapper] = {}
        self.job_fields: dict[str, JobField] = {}
        self.settings: dict[str, Setting] = {}

    def add(self, plugin: Plugin, extension: Extension) -> None:
        tables: dict[type, tuple[str, dict[str, Any]]] = {
            Collector: ("collector", self.collectors),
            Executor: ("executor", self.executors),
            Delivery: ("delivery", self.deliveries),
            Agent: ("agent", self.agents),
            Tool: ("tool", self.tools),
            Wrapper: ("wrapper", self._wrappers),
            Importer: ("importer", self.importers),
            CliCommand: ("command", self.commands),
            Recipe: ("recipe", self.recipes),
            JobField: ("job field", self.job_fields),
            Setting: ("setting", self.settings),
        }
        kind, table = tables[type(extension)]
        if table.get(extension.name, extension) is not extension:
            self.notes.append(f'{plugin.source} replaces the {kind} "{extension.name}"')
        table[extension.name] = extension
        plugin.provides.append((kind, extension.name))

    @property
    def failed(self) -> list[Plugin]:
        return [plugin for plugin in self.plugins if plugin.error]

    def unknown(self, kind: str, name: str, known: Iterable[str]) -> str:
        """The message for a name that nothing offers, with the likely cause."""
        message = f'unknown {kind} "{name}"{did_you_mean(name, known)}'
        for plugin in [plugin for plugin in self.failed if plugin.name == name] or self.failed:
            message += f" ({plugin.source} failed to load: {plugin.error})"
        return message

    def wrappers(self, job: Job) -> list[Wrapper]:
        """Those that the job's fields ask for, innermost first."""
        return [each for name, each in sorted(self._wrappers.items()) if job.fields.get(name)]

    def check_job(self, job: Job, settings: Settings) -> list[Problem]:
        executor = self.executors.get(job.executor)
        try:
            problems = (
                executor.check(job.params) if executor and not executor.takes_any_params else []
            )
            if job.queue and not self.manager.hook.runner_dispatch.get_hookimpls():
                problems.append(
                    Problem("queue", 'needs a plugin that dispatches, such as "cluster"')
                )
            for found in self.manager.hook.runner_check_job(
                job=job, plugins=self, settings=settings
            ):
                problems += found
        except Exception as error:
            return [Problem(None, f"a plugin failed while checking this job: {explain(error)}")]
        return problems
