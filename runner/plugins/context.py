"""What plugins are told about the run that they serve or observe."""

import sys
import time
from collections.abc import Callable
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from runner.base.home import Home
from runner.base.placeholders import expand, expand_path
from runner.base.times import Clock
from runner.meter import Meter
from runner.model.job import Job
from runner.model.run import Trigger
from runner.model.settings import Settings
from runner.plugins.catalog import Catalog
from runner.plugins.transport import Target
from runner.process.environment import job_environment
from runner.process.scratch import Scratch
from runner.secrets import Secrets, hide_credentials

_home_at = lru_cache(1)(Home)  # Joining its paths anew costs a twentieth of a short run.


class Command(msgspec.Struct, frozen=True):
    """A process for the runner to start and watch. Its stdout is the job's output."""

    argv: list[str]
    env: dict[str, str] = {}  # On top of the job's environment.
    stdin: str = ""


class RunRequest(msgspec.Struct, frozen=True):
    """A run, in a form that can be handed to another process."""

    home: str
    settings: Settings
    job: Job
    run_id: int
    slot: int
    trigger: str
    clock: Clock
    event: dict[str, Any] | None = None
    arguments: dict[str, Any] = {}


class Input(msgspec.Struct, frozen=True):
    """Another job's output or, with no `job`, this one's collected text. It may be hostile."""

    job: str | None
    time: str
    text: str


def under_headings(inputs: list[Input]) -> str:
    return "\n".join(f"## {each.job} ({each.time})\n{each.text}\n" for each in inputs)


class Context:
    def __init__(
        self,
        request: RunRequest,
        plugins: Catalog,
        secrets: Secrets | None = None,
        scratch: Scratch | None = None,
    ) -> None:
        self._request = request
        self._home = _home_at(request.home)
        self._known_secrets = secrets
        self.plugins = plugins
        self.job = request.job
        self.settings = request.settings
        self.run_id = request.run_id
        self.trigger = request.trigger
        self.event = request.event
        self.slot = datetime.fromtimestamp(request.slot, self.job.zone)
        self.home = self._home.root
        self.state_dir = self._home.state
        self.workdir = self.path(self.job.workdir)
        self.checkpoint: dict[str, Any] = {}
        self.inputs: list[Input] = []
        self.seconds_left = self.job.timeout
        self.began_at = time.time()
        self.scratch = scratch or Scratch(self._home, self.run_id)
        self.env = job_environment(self._home, self.settings, self.job, self.slot, self.scratch)
        if self.event:
            self.env["RUNNER_EVENT"] = str(self.scratch.event)

    @classmethod
    def for_preview(
        cls, home: Home, settings: Settings, plugins: Catalog, job: Job, slot: int, secrets: Secrets
    ) -> "Context":
        request = RunRequest(str(home.root), settings, job, 0, slot, Trigger.MANUAL, Clock())
        return cls(request, plugins, secrets)

    @cached_property
    def secrets(self) -> Secrets:
        return self._known_secrets or Secrets(self._home, self.settings)

    @cached_property
    def meter(self) -> Meter:
        meter: Meter = _service("meter")(self._request)
        return meter

    @cached_property
    def operator(self) -> Any:
        return _service("operator")(self._home)

    def target(self, address: str = "") -> Target:
        """The way to HTTP, with the timeouts and the care that deliveries get."""
        return Target(address, self.settings, self.secrets)

    def now(self) -> float:
        return self._request.clock.now()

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
        needed = {each.name for each in self.plugins.plugins if each.module == function.__module__}
        needed |= {each.name for each in self.plugins.providers_of(using)}
        unneeded = tuple({plugin.name for plugin in self.plugins.plugins} - needed)
        settings = replace(self.settings, disabled_plugins=unneeded)
        request = replace(self._request, settings=settings, arguments=arguments)
        argv = [sys.executable, "-P", "-m", "runner.plugins.child"]
        argv += [function.__module__, function.__qualname__]
        return Command(argv, stdin=msgspec.json.encode(request).decode())


class RunEvent:
    """What an observer is told. `run` is the run's entry, as in `history --json`."""

    def __init__(self, job: Job, run: dict[str, Any], home: Home, settings: Settings) -> None:
        self.job = job
        self.run = run
        self.home = home.root
        self._home = home
        self._settings = settings

    def target(self, address: str = "") -> Target:
        """The way to `.env` and to HTTP."""
        return Target(address, self._settings, self._secrets)

    @cached_property
    def operator(self) -> Any:
        return _service("operator")(self._home)

    def redact(self, text: str) -> str:
        return hide_credentials(self._secrets.redactor.text(text))

    @cached_property
    def _secrets(self) -> Secrets:
        return Secrets(self._home, self._settings)


def _service(name: str) -> Any:
    """A class that a layer above the kernel offers to plugins. pyproject.toml lists them."""
    from importlib.metadata import entry_points

    return entry_points(group="tickrunner.services")[name].load()
