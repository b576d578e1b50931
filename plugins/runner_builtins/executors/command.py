"""`command`: a shell line, or an argv list that no shell sees."""

from runner.api import Command, Context, JobField, exact_text, executor, trimmed


def _parse(value: str | list[str | int | float]) -> str | list[str]:
    return trimmed(value) if isinstance(value, str) else list(map(exact_text, value))


COMMAND = JobField(
    "command", str | list[str | int | float], "A shell line, or a list of arguments.", _parse
)


@executor("command")
def command(ctx: Context) -> Command:
    """Runs a shell line or an argv list."""
    line = ctx.job.fields["command"]
    return Command([ctx.env["SHELL"], "-c", line] if isinstance(line, str) else line)
