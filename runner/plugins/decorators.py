"""How a plugin says what it provides."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from runner.plugins.extensions import (
    Agent,
    CliCommand,
    Collector,
    Command,
    Delivery,
    Executor,
    Importer,
    Tool,
    Wrapper,
)
from runner.plugins.transport import Message, Transport
from runner.registry.model import Problem

if TYPE_CHECKING:
    from runner.migration.source import Candidate, Source
    from runner.plugins.context import Context

Sends = TypeVar("Sends", bound=Callable[[Message], None] | type[Transport])


def agent(
    name: str,
    *,
    preview: Callable[["Context"], dict[str, Any]] = lambda _: {},
    advise: Callable[["Context"], Iterable[Problem]] = lambda _: (),
) -> Callable[[Callable[["Context"], Command]], Agent]:
    """Registers `function(ctx)`, which returns the Command whose stdout answers the job's prompt.

    `preview` gives facts for `run --dry-run`, and `advise` warnings for `validate`.
    """

    def register(function: Callable[["Context"], Command]) -> Agent:
        made = Agent(name, function)
        made.preview, made.advise = preview, advise
        return made

    return register


def importer(
    name: str,
    *,
    recognises: Callable[["Source"], bool] = lambda _: False,
    legacy: tuple[str, ...] = (),
) -> Callable[[Callable[["Source"], Iterable["Candidate"]]], Importer]:
    """Registers `function(source)` for a format. `audit` looks for the texts in `legacy`."""

    def register(function: Callable[["Source"], Iterable["Candidate"]]) -> Importer:
        made = Importer(name, function)
        made.recognises, made.legacy = recognises, legacy
        return made

    return register


def tool(toolset: str) -> Callable[[Callable[..., object]], Tool]:
    """Registers `function(ctx, **arguments)` for agents. The model reads its name and docstring."""

    def register(function: Callable[..., object]) -> Tool:
        made = Tool(function.__name__, function)
        made.toolset = toolset
        return made

    return register


def cli_command(name: str) -> Callable[[Callable[[], Any]], CliCommand]:
    """Registers `function()`, which returns a click command. Import click only inside it."""
    return lambda function: CliCommand(name, function)


def wrapper(field: str) -> Callable[[Callable[["Context", list[str]], list[str]]], Wrapper]:
    """Registers `function(ctx, argv)`, which wraps the commands of the jobs that set `field`."""
    return lambda function: Wrapper(field, function)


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
    name: str, *, check: Callable[[str], object] | None = None, reaches_people: bool = False
) -> Callable[[Sends], Sends]:
    """Registers a Transport class, or `function(message)`, for targets `name:address`.

    The keywords are for a function, and mean what they do on a Transport.
    """

    def register(sender: Any) -> Any:
        made = Delivery(name.lower(), sender)
        if isinstance(sender, type):
            made.transport = sender
            sender.registered_as = made  # type: ignore[attr-defined]
            return sender  # It stays a class, to build on.

        class OneFunction(Transport):
            def send(self, message: Message, part: None) -> None:
                sender(message)

            @staticmethod
            def check(address: str) -> object:
                return check and check(address)

        OneFunction.reaches_people = reaches_people
        made.transport = OneFunction
        return made

    return register
