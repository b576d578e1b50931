"""Compares a JSON value with that of the last run, or with its thresholds."""

import json
import math
from contextlib import suppress
from typing import Any

import jmespath

from runner.api import Context, JobError, Reply
from runner_builtins.collectors import snapshot
from runner_builtins.collectors.diff import describe
from runner_builtins.collectors.fetch import fetch, require_whole
from runner_builtins.collectors.urls import digest, fill, shown, without_credentials

_SHORT = 200  # Characters. A longer value is shown as a diff.


def watch(
    ctx: Context,
    url: str,
    path: str,
    above: float | None,
    below: float | None,
    timeout: float,
    headers: dict[str, str],
) -> str:
    address, name = fill(ctx, url), f"{path} at {shown(url)}"
    # Redacted, so that a renewed token does not make it another document.
    subject = digest("json", ctx.redact(address), path, above, below)
    before = ctx.checkpoint if ctx.checkpoint.get("subject") == subject else {}
    value = _find(name, path, _document(url, fetch(ctx, url, headers, timeout)))
    text = json.dumps(value, ensure_ascii=False, indent=2, sort_keys=True)
    text = without_credentials(ctx.redact(text), address)
    if above is None and below is None:
        report, after = _change(name, text, before)
    else:
        report, after = _crossing(name, _number(name, value, text), above, below, before)
    ctx.checkpoint = {"subject": subject, **after}
    return report


def _document(url: str, page: Reply) -> Any:
    require_whole(url, page)
    try:
        return json.loads(page.body, parse_float=_plain_number)
    except (ValueError, RecursionError):
        raise JobError(f"{shown(url)} did not answer with JSON", "check_failed") from None


def _plain_number(text: str | float) -> float:
    """1.0 and 1 are the same value."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _find(name: str, path: str, document: Any) -> Any:
    try:
        value = jmespath.search(path, document)
    except jmespath.exceptions.JMESPathTypeError as error:  # Its own message quotes the value.
        cause = f"{error.function_name}() cannot take {error.actual_type}"
        raise JobError(f"{name} cannot be worked out: {cause}", "check_failed") from None
    except (TypeError, ValueError, ArithmeticError, RecursionError) as error:
        raise JobError(f"{name} cannot be worked out: {error}", "check_failed") from None
    if _is_nothing(value, document):
        raise JobError(f"{name} finds nothing", "check_failed")
    return value


def _is_nothing(value: Any, document: Any) -> bool:
    """A path that misses can build `[]` or `{"a": null}`. The document's own `[]` is a value."""
    if not isinstance(value, list | dict):
        return value is None
    if any(part is not None for part in _parts(value)):
        return False
    nodes = [document]
    for node in nodes:
        if node is value:
            return False
        nodes += _parts(node)
    return True


def _parts(node: Any) -> list[Any]:
    if isinstance(node, dict):
        return list(node.values())
    return node if isinstance(node, list) else []


def _change(name: str, text: str, before: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    new = text.split("\n")
    after = {"value": digest(text), "text": snapshot.pack(new)}
    if not before or before["value"] == after["value"]:
        return "", after
    old = snapshot.unpack(before["text"])
    if old and len(old) == len(new) == 1 and max(len(old[0]), len(text)) <= _SHORT:
        return f"{name} changed from {old[0]} to {text}", after
    # An item that is added to a list puts a comma after the one before it.
    return describe(name, old, new, key=lambda line: line.removesuffix(",")), after


def _number(name: str, value: Any, text: str) -> float:
    if isinstance(value, list) and len(value) == 1:  # A filter gives a list even for one match.
        value = value[0]
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(value, bool) and math.isfinite(float(value)):
            return value if isinstance(value, int) else _plain_number(value)
    said = " ".join(text.split())[:_SHORT]
    raise JobError(f"{name} is {said}, and not a plain number such as 1234.5", "check_failed")


def _crossing(
    name: str, number: float, above: float | None, below: float | None, before: dict[str, Any]
) -> tuple[str, dict[str, Any]]:
    past = None
    if above is not None and number > above:
        past = f"above {_plain_number(above)}"
    elif below is not None and number < below:
        past = f"below {_plain_number(below)}"
    after = {"past": past, "number": number}
    if past == before.get("past"):
        return "", after
    if not before:  # It would otherwise never be reported, however long it stayed there.
        return f"{name} is {number}, already {past}", after
    state = f"now {past}" if past else f"no longer {before['past']}"
    return f"{name} is {number}, {state} (it was {before['number']})", after
