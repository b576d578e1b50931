"""The mistakes in a watch's `params` that their types do not show."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from runner.api import Problem, check_url, did_you_mean
from runner_builtins.collectors.urls import host_and_port


def page_problems(params: Mapping[str, Any]) -> list[Problem]:
    return _problems(params, url=check_url, selector=_check_selector, ignore=_check_pattern)


def json_problems(params: Mapping[str, Any]) -> list[Problem]:
    problems = _problems(params, url=check_url, path=_check_path)
    with suppress(KeyError, TypeError, ValueError):
        if float(params["below"]) > float(params["above"]):
            problems.append(Problem("params.below", "is over `above`, so no value is in range"))
    return problems


def certificate_problems(params: Mapping[str, Any]) -> list[Problem]:
    return _problems(params, host=lambda host: "${" in host or host_and_port(host))


def _problems(params: Mapping[str, Any], **checks: Callable[[str], object]) -> list[Problem]:
    problems = []
    for name, check in checks.items():
        given = params.get(name)
        for value in given if isinstance(given, list) else [given]:
            try:
                if type(value) in (str, int):  # The runner reports the other types.
                    check(str(value))
            except ValueError as error:
                problems.append(Problem(f"params.{name}", str(error)))
            except RecursionError:
                problems.append(Problem(f"params.{name}", "is nested too deeply"))
    return problems


def _check_selector(selector: str) -> None:
    import soupsieve

    try:
        soupsieve.compile(selector)
    except (soupsieve.SelectorSyntaxError, NotImplementedError) as error:
        raise ValueError(f"is not a CSS selector: {str(error).splitlines()[0]}") from None


def _check_pattern(pattern: str) -> None:
    try:
        re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise ValueError(f'"{pattern}" is not a regular expression: {error}') from None


def _check_path(path: str) -> None:
    import jmespath

    try:
        nodes = [jmespath.compile(path).parsed]
    except ValueError as error:
        cause = str(error).splitlines()[0].removesuffix(", for expression:").rstrip(":")
        raise ValueError(f"is not a JMESPath expression: {cause}") from None
    # The library looks a function up only when it calls it.
    functions = jmespath.functions.Functions.FUNCTION_TABLE
    for node in nodes:
        if node["type"] == "expref":
            raise ValueError("has an & where no function takes one, as sort_by(list, &key) does")
        if node["type"] != "function_expression":
            nodes += [child for child in node["children"] if isinstance(child, dict)]
            continue
        if (name := node["value"]) not in functions:
            raise ValueError(f"JMESPath has no function {name}(){did_you_mean(name, functions)}")
        wanted, given = functions[name]["signature"], len(node["children"])
        if given < len(wanted) or (given > len(wanted) and not wanted[-1].get("variadic")):
            raise ValueError(f"gives {name}() {given} arguments, and it takes {len(wanted)}")
        for parameter, child in zip_longest(wanted, node["children"], fillvalue=wanted[-1]):
            is_key = child["type"] == "expref" and "expref" in parameter["types"]
            nodes += child["children"] if is_key else [child]
