"""Reading the field `expect`."""

import re
from typing import Annotated, Any

import msgspec

from runner.api import Job, JobField, exact_text, trimmed

KINDS = ("matches", "lacks", "file", "schema", "command", "tool")


class Expectation(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    matches: str | None = None
    lacks: str | None = None
    file: str | None = None
    min_bytes: Annotated[int, msgspec.Meta(ge=0)] | None = None
    schema: dict[str, Any] | None = None
    command: str | list[str] | None = None
    tool: str | None = None


def _parse(value: Expectation | list[Expectation]) -> list[Expectation]:
    return list(map(_checked, value if isinstance(value, list) else [value]))


def _checked(check: Expectation) -> Expectation:
    if sum(getattr(check, kind) is not None for kind in KINDS) != 1:
        raise ValueError(f"each check has exactly one of {', '.join(KINDS)}")
    if check.min_bytes is not None and check.file is None:
        raise ValueError('"min_bytes" belongs with "file"')
    if (pattern := check.lacks if check.matches is None else check.matches) is not None:
        _require_pattern(pattern)
    elif check.schema is not None:
        from runner_builtins.expect.shape import require_schema

        require_schema(check.schema)
    elif check.file is not None:
        check.file = trimmed(check.file)
    elif check.tool is not None:
        check.tool = trimmed(check.tool)
    elif isinstance(check.command, str):
        check.command = trimmed(check.command)
    elif not check.command:
        raise ValueError("the command is empty")
    else:
        check.command = list(map(exact_text, check.command))
    return check


def _require_pattern(pattern: str) -> None:
    if not pattern:
        raise ValueError("an empty pattern is in every text")
    try:
        re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f'"{pattern}" is not a regular expression: {error}') from None


EXPECT = JobField(
    "expect",
    Expectation | list[Expectation],
    "Fail a run unless these checks hold.",
    _parse,
    owner="expect",
)


def expectations_of(job: Job) -> list[Expectation]:
    checks = EXPECT.of(job)
    return msgspec.convert(checks, list[Expectation], from_attributes=True) if checks else []
