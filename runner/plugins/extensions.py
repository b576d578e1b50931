"""The functions that plugins offer, and the decorators that name them."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from runner.errors import JobError, did_you_mean
from runner.home import Home
from runner.plugins.transport import Target, Transport
from runner.registry.fields import in_json_terms
from runner.registry.model import Job, Problem, Settings
from runner.secrets import Secrets, hide_credentials

if TYPE_CHECKING:
    from runner.migration.source import Source
    from runner.plugins.context import Context
    from runner.views.operator import Operator


class Command(msgspec.Struct, frozen=True):
    """A process for the runner to start and watch. Its stdout is the job's output."""

    argv: list[str]
    env: dict[str, str] = {}  # On top of the job's environment.
    stdin: str = ""


class Finding(msgspec.Struct):
    """A line of `doctor`."""

    check: str
    status: Literal["ok", "note", "warning", "error"]
    message: str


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
    def operator(self) -> "Operator":
        from runner.views.operator import Operator

        return Operator(self._home)

    def redact(self, text: str) -> str:
        return hide_credentials(self._secrets.redactor.text(text))

    @cached_property
    def _secrets(self) -> Secrets:
        return Secrets(self._home, self._settings)


class Function:
    """A plugin's function under its registered name. It can still be called as it was written."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self.name = name
        self.function = function
        self.help = (inspect.getdoc(function) or "").partition("\n")[0]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)


class TakesParams(Function):
    """A function of a context and of a job's `params`, converted to the types that it declares."""

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function, eval_str=True).parameters.values())[1:]

    def check(self, params: Mapping[str, Any]) -> list[Problem]:
        return self._convert(params)[1]

    def call(self, context: "Context", params: Mapping[str, Any]) -> Any:
        arguments, problems = self._convert(params)
        if problems:
            raise JobError("; ".join(map(str, problems)), "invalid_params")
        return self.function(context, **arguments)

    def _convert(self, params: Mapping[str, Any]) -> tuple[dict[str, Any], list[Problem]]:
        named = {each.name: each for each in self._parameters if each.kind < each.VAR_KEYWORD}
        rest = next((each for each in self._parameters if each.kind == each.VAR_KEYWORD), None)
        arguments = {}
        mistakes = {
            name: f"is required by {self.name}"
            for name, parameter in named.items()
            if parameter.default is parameter.empty and name not in params
        }
        for name, value in params.items():
            if not (parameter := named.get(name, rest)):
                hint = did_you_mean(name, named) or f"; it takes {', '.join(named) or 'none'}"
                mistakes[name] = f"is not a parameter of {self.name}{hint}"
                continue
            wanted = Any if parameter.annotation is parameter.empty else parameter.annotation
            if (
                wanted in (str, str | None) and type(value) is int
            ):  # As from `--param contains=200`.
                value = str(value)
            try:
                arguments[name] = msgspec.convert(value, wanted, strict=False, dec_hook=_construct)
            except msgspec.ValidationError as error:
                mistakes[name] = in_json_terms(error)
        return arguments, [Problem(f"params.{name}", text) for name, text in mistakes.items()]


def _construct(wanted: type, value: Any) -> Any:
    """For types that msgspec does not know, such as Path."""
    return wanted(value)


class Collector(TakesParams):
    pass


class Executor(TakesParams):
    takes_any_params = False

    def command(self, context: "Context") -> Command:
        command = self.call(context, {} if self.takes_any_params else context.job.params)
        if not isinstance(command, Command):
            raise JobError(f'the executor "{self.name}" must return a Command', "start_failed")
        return command


class Delivery(Function):
    transport: type[Transport]


class Agent(Function):
    preview: Callable[["Context"], dict[str, Any]]
    advise: Callable[["Context"], Iterable[Problem]]


class Tool(Function):
    toolset: str


class CliCommand(Function):
    pass


class Wrapper(Function):
    pass


class Importer(Function):
    recognises: Callable[["Source"], bool]
    legacy: tuple[str, ...]


class Recipe(msgspec.Struct, frozen=True):
    """A folder with a registry.json, whose jobs `init --recipe` adds, and files to copy."""

    name: str
    folder: Path
