"""The functions that plugins offer, and the decorators that name them."""

import inspect
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from runner.errors import JobError, did_you_mean
from runner.home import Home
from runner.placeholders import expand_path
from runner.registry.fields import in_json_terms
from runner.registry.model import Problem

if TYPE_CHECKING:
    from runner.plugins.context import Context


class Command(msgspec.Struct, frozen=True):
    """A process for the runner to start and watch. Its stdout is the job's output."""

    argv: list[str]
    env: dict[str, str] = {}  # On top of the job's environment.
    stdin: str = ""


class Message(msgspec.Struct, frozen=True, kw_only=True):
    """One text for one target. `address` is what follows `name:` in the target."""

    id: int
    address: str
    text: str
    job: str
    slot: datetime
    home: Path

    def path(self, path: str) -> Path:
        """Expands the placeholders in a path. A relative one starts at the home."""
        return Home(self.home).resolve(expand_path(path, self.job, self.slot))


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
    check: Callable[[str], object] | None = None


def collector(name: str) -> Callable[[Callable[..., Any]], Collector]:
    """Registers `function(ctx, **params)`. It runs in its own process and returns the output."""
    return lambda function: Collector(name, function)


def executor(
    name: str, *, forwards_params: bool = False
) -> Callable[[Callable[..., Command]], Executor]:
    """Registers `function(ctx, **params)`, which returns the Command to run and runs nothing.

    With `forwards_params` it takes none itself, and leaves `ctx.job.params` to what it starts.
    """

    def register(function: Callable[..., Command]) -> Executor:
        made = Executor(name, function)
        made.takes_any_params = forwards_params
        return made

    return register


def delivery(
    name: str, *, check: Callable[[str], object] | None = None
) -> Callable[[Callable[[Message], None]], Delivery]:
    """Registers `function(message)` for targets `name:address`. It raises if it could not send.

    `check` gets the address when the registry is validated, and raises ValueError for a bad one.
    """

    def register(function: Callable[[Message], None]) -> Delivery:
        made = Delivery(name.lower(), function)
        made.check = check
        return made

    return register
