"""Reading and checking a script's `# /// script` header."""

import io
import operator
import re
import sys
import tokenize
import tomllib
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path
from typing import Any, NamedTuple

from runner.api import JobError

_OPENING, _CLOSING = "# /// script", "# ///"
# Only the start of a requirement is checked here. uv checks the rest.
_REQUIREMENT = re.compile(r"\s*[A-Za-z0-9][\w.-]*\s*(\[[^]]*\]\s*)?($|[@;(<>]|[=!~]=)")
_CLAUSE = re.compile(r"\s*(===?|!=|~=|[<>]=?)\s*v?(\d+(?:\.\d+)*)(\.\*)?[\w.+-]*\s*")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Header(NamedTuple):
    text: str  # The whole block, as uv can read it.
    dependencies: list[str]
    requires_python: str
    allows_our_python: bool
    uv_settings: dict[str, Any]

    @property
    def needs_environment(self) -> bool:
        return bool(self.dependencies) or not self.allows_our_python


def read_header(script: Path, source: bytes) -> Header | None:
    try:
        return _parse(_comments(source))
    except (ValueError, RecursionError) as error:
        message = f'the "{_OPENING}" header of {script} is malformed: {error}'
        raise JobError(message, "start_failed") from None


def _comments(source: bytes) -> dict[int, str]:
    """The lines that are comments, by number. A header inside a string is not one."""
    comments = {}
    # Python reports a mistake in the code when it runs the script.
    with suppress(SyntaxError, LookupError, UnicodeError, tokenize.TokenError):
        for token in tokenize.tokenize(io.BytesIO(b"\n".join(source.splitlines())).readline):
            if token.type == tokenize.COMMENT and token.start[1] == 0:
                comments[token.start[0]] = token.string.rstrip()
    return comments


def _parse(comments: dict[int, str]) -> Header | None:
    openings = [number for number, line in comments.items() if line == _OPENING]
    if not openings:
        return None
    first, *others = openings
    if others:
        raise ValueError(f"a second one starts on line {others[0]}")
    lines = [comments[number] for number in takewhile(comments.__contains__, count(first + 1))]
    if _CLOSING not in lines:
        raise ValueError(f'it needs a closing "{_CLOSING}" before line {first + len(lines) + 1}')
    while lines.pop() != _CLOSING:
        pass
    for number, line in enumerate(lines, first + 1):
        if line[:2] not in ("#", "# "):
            raise ValueError(f'line {number} needs a space after its "#"')
    # The padding makes the line numbers in TOML's errors those of the script.
    table = tomllib.loads("\n" * first + "\n".join(line[2:] for line in lines))
    tool = table.get("tool")
    settings = tool.get("uv") if isinstance(tool, dict) else None
    return Header(
        "\n".join([_OPENING, *lines, _CLOSING, ""]),
        _dependencies(table.get("dependencies", [])),
        table.get("requires-python", ""),
        _allows_our_python(table.get("requires-python", "")),
        settings if isinstance(settings, dict) else {},
    )


def _dependencies(value: object) -> list[str]:
    if not isinstance(value, list):
        raise ValueError('dependencies must be a list, such as ["rich>=13"]')
    for each in value:
        if not (isinstance(each, str) and _REQUIREMENT.match(each)):
            raise ValueError(f'{each!r} is not a requirement, such as "rich>=13"')
    return value


def _allows_our_python(value: object) -> bool:
    clauses = [_CLAUSE.fullmatch(each) for each in str(value).split(",") if each.strip()]
    if not (isinstance(value, str) and all(clauses)):
        raise ValueError(f'requires-python must be like ">=3.11", and is {value!r}')
    return all(_holds(*clause.groups()) for clause in clauses if clause)


def _holds(sign: str, version: str, wildcard: str | None) -> bool:
    ours, given = sys.version_info[:3], tuple(map(int, version.split(".")))
    padded = (*given, 0, 0)[:3]
    if sign in _ORDERS:
        return bool(_ORDERS[sign](ours, padded))
    if sign == "~=":
        return ours >= padded and ours[: len(given) - 1] == given[:-1]
    is_equal = ours[: len(given)] == given if wildcard else ours == padded
    return is_equal != (sign == "!=")
