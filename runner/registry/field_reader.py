"""Reading the keys of a job or of the settings, whose parsers may be plugins' code."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from runner.base.errors import explain
from runner.model.problem import Problem
from runner.plugins.fields import Field


def read_fields(
    written: Mapping[str, Any], known: Mapping[str, Field]
) -> tuple[dict[str, Any], list[Problem], list[Problem]]:
    """The values of the known keys that are set, the user's mistakes, and the parsers' mistakes.

    A value that was cleared is UNSET.
    """
    values, mistakes, failures = {}, [], []
    for key, value in written.items():
        if key in known and value is not None:
            try:
                values[key] = _storable(known[key].read(value))
            except ValueError as error:
                mistakes.append(Problem(key, str(error)))
            except (Exception, SystemExit) as error:
                failures.append(Problem(key, f"its plugin failed to read it: {explain(error)}"))
    return values, mistakes, failures


def _storable(value: Any) -> Any:
    if value is not UNSET:
        try:
            msgspec.json.encode(value)
        except (TypeError, ValueError) as error:
            raise TypeError(f"the parser must return a JSON value ({error})") from None
    return value


def as_stored(fields: dict[str, Any]) -> dict[str, Any]:
    """As a worker finds them in the ledger, so that a run by hand sees the same types."""
    return msgspec.json.decode(msgspec.json.encode(fields), type=dict)


def without_cleared(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not UNSET}


def placed(problems: list[Problem], place: str, job: str | None = None) -> list[Problem]:
    return [replace(problem, place=place, job=job) for problem in problems]
