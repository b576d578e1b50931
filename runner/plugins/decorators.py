"""How a plugin says what it provides."""

from collections.abc import Callable
from typing import Any, TypeVar

from runner.plugins.context import Command, Context
from runner.plugins.extensions import CliCommand, Collector, Delivery, Executor, Wrapper
from runner.plugins.transport import Message, Transport

Sends = TypeVar("Sends", bound=Callable[[Message], None] | type[Transport])


def cli_command(name: str) -> Callable[[Callable[[], Any]], CliCommand]:
    """Registers `function()`, which returns a click command. Import click only inside it."""
    return lambda function: CliCommand(name, function)


def wrapper(field: str) -> Callable[[Callable[[Context, list[str]], list[str]]], Wrapper]:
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
