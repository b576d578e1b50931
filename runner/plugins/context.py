"""What an executor or a collector is told about the run that it serves."""

import sys
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from runner.home import Home
from runner.placeholders import expand, expand_path
from runner.plugins.catalog import Catalog
from runner.plugins.extensions import Command
from runner.registry.model import Job, Settings
from runner.running.environment import job_environment
from runner.running.scratch import Scratch


class Assignment(msgspec.Struct, frozen=True):
    """A run, in a form that can be handed to another process."""

    home: str
    settings: Settings
    job: Job
    run_id: int
    slot: int


class Context:
    def __init__(self, assignment: Assignment, plugins: Catalog) -> None:
        self._assignment = assignment
        self._home = Home(assignment.home)
        self.plugins = plugins
        self.job = assignment.job
        self.settings = assignment.settings
        self.run_id = assignment.run_id
        self.slot = datetime.fromtimestamp(assignment.slot, self.job.zone)
        self.home = self._home.root
        self.state_dir = self._home.state
        self.workdir = self.path(self.job.workdir)
        self.checkpoint: dict[str, Any] = {}
        scratch = Scratch(self._home, self.run_id)
        self.env = job_environment(self._home, self.settings, self.job, self.slot, scratch)

    @classmethod
    def for_preview(
        cls, home: Home, settings: Settings, plugins: Catalog, job: Job, slot: int
    ) -> "Context":
        return cls(Assignment(str(home.root), settings, job, 0, slot), plugins)

    def expand(self, text: str) -> str:
        """Fills in `{date}`, `{yesterday}`, `{time}` and `{job}` from the slot."""
        return expand(text, self.job.name, self.slot)

    def path(self, path: str) -> Path:
        """Expands the placeholders in a path. A relative one starts at the home."""
        return self._home.resolve(expand_path(path, self.job.name, self.slot))

    def python(self, function: Callable[["Context"], object], *using: str) -> Command:
        """The Command that calls a top-level function of a plugin in a process of its own.

        That process loads the function's plugin, and those that provide the names in `using`.
        """
        needed = {
            plugin.name
            for plugin in self.plugins.plugins
            if plugin.module == function.__module__
            or any(name in using for _, name in plugin.provides)
        }
        unneeded = tuple({plugin.name for plugin in self.plugins.plugins} - needed)
        settings = replace(self.settings, disabled_plugins=unneeded)
        request = msgspec.json.encode(replace(self._assignment, settings=settings)).decode()
        argv = [sys.executable, "-P", "-m", "runner.running.child"]
        return Command([*argv, function.__module__, function.__qualname__], stdin=request)
