"""`require`: conditions on a file, or a command that must succeed."""

from pathlib import Path

from runner.base.times import format_duration
from runner.model.job import Gate
from runner.plugins.context import Command, Context
from runner.plugins.hookspecs import Check

_QUOTED = 300


def unmet(gate: Gate, context: Context, check: Check) -> str | None:
    """The reason, if the gate is not met."""
    if not gate.command:
        return _unmet_by_file(gate, context, context.now())
    failure = check(Command(gate.command))
    return failure and f"the required command ended with {failure}"


def _unmet_by_file(gate: Gate, context: Context, now: float) -> str | None:
    assert gate.file
    name, path = context.expand(gate.file), context.path(gate.file)
    if not path.exists():
        return f"{name} does not exist"
    if gate.newer_than:
        other_name, other = context.expand(gate.newer_than), context.path(gate.newer_than)
        if not other.exists():
            return f"{other_name} does not exist"
        if path.stat().st_mtime_ns <= other.stat().st_mtime_ns:
            return f"{name} is not newer than {other_name}"
    if gate.max_age is not None and (age := now - path.stat().st_mtime) > gate.max_age:
        return f"{name} is {format_duration(age)} old, over its {format_duration(gate.max_age)}"
    if gate.equals is not None and not path.is_file():
        return f"{name} is not a regular file"
    if gate.equals is not None and (text := _text(path)) != gate.equals.strip():
        return f'{name} says "{context.redact(text)[:_QUOTED]}", not "{gate.equals}"'
    return None


def _text(path: Path) -> str:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read(1 << 20).strip()
