"""The kinds of function that the kernel takes from plugins."""

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from runner.base.errors import JobError, did_you_mean
from runner.model.job import Job
from runner.model.problem import Problem
from runner.model.run import Reason
from runner.plugins.catalog import Extension
from runner.plugins.context import Command, Context
from runner.plugins.fields import in_json_terms
from runner.plugins.transport import Transport


class Function(Extension):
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
    def parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function, eval_str=True).parameters.values())[1:]

    def check(self, params: Mapping[str, Any]) -> list[Problem]:
        return self._convert(params)[1]

    def call(self, context: Context, params: Mapping[str, Any]) -> Any:
        arguments, problems = self._convert(params)
        if problems:
            raise JobError("; ".join(map(str, problems)), Reason.INVALID_PARAMS)
        return self.function(context, **arguments)

    def _convert(self, params: Mapping[str, Any]) -> tuple[dict[str, Any], list[Problem]]:
        named = {each.name: each for each in self.parameters if each.kind < each.VAR_KEYWORD}
        rest = next((each for each in self.parameters if each.kind == each.VAR_KEYWORD), None)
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
            if wanted in (str, str | None) and type(value) is int:
                value = str(value)  # `--param contains=200` stores a number.
            try:
                arguments[name] = msgspec.convert(value, wanted, strict=False, dec_hook=_construct)
            except msgspec.ValidationError as error:
                mistakes[name] = in_json_terms(error)
        return arguments, [Problem(f"params.{name}", text) for name, text in mistakes.items()]


def _construct(wanted: type, value: Any) -> Any:
    """For types that msgspec does not know, such as Path."""
    return wanted(value)


class Collector(TakesParams):
    kind = "collector"

    def is_used_by(self, job: Job) -> bool:
        return job.fields.get(self.kind) == self.name


class Executor(TakesParams):
    kind = "executor"
    takes_any_params = False

    def is_used_by(self, job: Job) -> bool:
        return job.executor == self.name

    def command(self, context: Context) -> Command:
        command = self.call(context, {} if self.takes_any_params else context.job.params)
        if not isinstance(command, Command):
            raise JobError(f'the executor "{self.name}" must return a Command', Reason.START_FAILED)
        return command


class Delivery(Function):
    kind = "delivery"
    transport: type[Transport]

    @cached_property
    def check(self) -> Callable[[str], object]:
        return self.transport.check

    def is_used_by(self, job: Job) -> bool:
        return any(target.partition(":")[0] == self.name for target in job.deliver)


class Wrapper(Function):
    kind = "wrapper"


class CliCommand(Function):
    kind = "command"


class Recipe(Extension, msgspec.Struct, frozen=True):
    """A folder with a registry.json, whose jobs `init --recipe` adds, and files to copy."""

    kind: ClassVar[str] = "recipe"
    name: str
    folder: Path
