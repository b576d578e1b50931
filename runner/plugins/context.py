"""What an executor, a collector, an agent or a tool is told about the run that it serves."""

import sys
from collections.abc import Callable
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from runner.home import Home
from runner.meter import Meter
from runner.placeholders import expand, expand_path
from runner.plugins.catalog import Catalog
from runner.plugins.extensions import Command
from runner.plugins.transport import Target
from runner.registry.model import Job, Settings
from runner.running.environment import job_environment
from runner.running.scratch import Scratch
from runner.secrets import Secrets
from runner.times import Clock

if TYPE_CHECKING:
    from runner.views.operator import Operator

_home_at = lru_cache(1)(Home)  # Joining its paths anew was a twentieth of a short run.


class Assignment(msgspec.Struct, frozen=True):
    """A run, in a form that can be handed to another process."""

    home: str
    settings: Settings
    job: Job
    run_id: int
    slot: int
    trigger: str
    clock: Clock
    arguments: dict[str, Any] = {}


class Input(msgspec.Struct, frozen=True):
    """Another job's output or, with no `job`, this one's collected text. It may be hostile."""

    job: str | None
    time: str
    text: str


class Context:
    def __init__(
        self, assignment: Assignment, plugins: Catalog, secrets: Secrets | None = None
    ) -> None:
        self._assignment = assignment
        self._home = _home_at(assignment.home)
        self._known_secrets = secrets
        self.plugins = plugins
        self.job = assignment.job
        self.settings = assignment.settings
        self.run_id = assignment.run_id
        self.trigger = assignment.trigger
        self.slot = datetime.fromtimestamp(assignment.slot, self.job.zone)
        self.home = self._home.root
        self.state_dir = self._home.state
        self.workdir = self.path(self.job.workdir)
        self.checkpoint: dict[str, Any] = {}
        self.inputs: list[Input] = []
        self.seconds_left = self.job.timeout
        self.scratch = Scratch(self._home, self.run_id)
        self.env = job_environment(self._home, self.settings, self.job, self.slot, self.scratch)

    @classmethod
    def for_preview(
        cls, home: Home, settings: Settings, plugins: Catalog, job: Job, slot: int, secrets: Secrets
    ) -> "Context":
        assignment = Assignment(str(home.root), settings, job, 0, slot, "manual", Clock())
        return cls(assignment, plugins, secrets)

    @cached_property
    def secrets(self) -> Secrets:
        return self._known_secrets or Secrets(self._home, self.settings)

    @cached_property
    def meter(self) -> Meter:
        return Meter(self._home, self.settings, self.job, self.run_id, self._assignment.clock)

    @cached_property
    def operator(self) -> "Operator":
        from runner.views.operator import Operator

        return Operator(self._home)

    def target(self, address: str = "") -> Target:
        """The way to HTTP, with the timeouts and the care that deliveries get."""
        return Target(address, self.settings, self.secrets)

    def now(self) -> float:
        return self._assignment.clock.now()

    def redact(self, text: str) -> str:
        return self.secrets.redactor.text(text)

    def expand(self, text: str) -> str:
        """Fills in `{date}`, `{yesterday}`, `{time}` and `{job}` from the slot."""
        return expand(text, self.job.name, self.slot)

    def path(self, path: str) -> Path:
        """Expands the placeholders in a path. A relative one starts at the home."""
        return self._home.resolve(expand_path(path, self.job.name, self.slot))

    def confine(self, argv: list[str]) -> list[str]:
        """The command inside whatever the job asks for, such as a sandbox."""
        for wrap in self.plugins.wrappers(self.job):
            argv = wrap(self, argv)
        return argv

    def python(self, function: Callable[..., object], *using: str, **arguments: Any) -> Command:
        """The Command that calls `function(ctx, **arguments)` in a process of its own.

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
        request = replace(self._assignment, settings=settings, arguments=arguments)
        argv = [sys.executable, "-P", "-m", "runner.running.child"]
        argv += [function.__module__, function.__qualname__]
        return Command(argv, stdin=msgspec.json.encode(request).decode())
