"""`require`: conditions on files. A command gate is a process, so the attempt runs those."""

from pathlib import Path

from runner.plugins.context import Context
from runner.registry.model import Gate
from runner.times import format_duration

_QUOTED = 300


def unmet(gate: Gate, context: Context, now: float) -> str | None:
    """The reason, if the file gate is not met."""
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
