"""Running a fuzzer for a while, and keeping the shortest input for each way of failing."""

import re
import signal
import time
import traceback
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.strategies import SearchStrategy

MOST_CPU_SECONDS = 3
_BATCH = 1000
_LONG_RUN = re.compile(r"(.{1,24}?)\1{40,}", re.DOTALL)
_CHECKOUT = Path(__file__).parents[2]


class Fuzzer(NamedTuple):
    """`checker(folder)` is a context that gives the check. That returns whether it was accepted."""

    inputs: SearchStrategy
    checker: Callable


class Finding(NamedTuple):
    message: str
    input: str


@dataclass
class Result:
    tried: int = 0
    accepted: int = 0
    seconds: float = 0
    findings: dict[str, Finding] = field(default_factory=dict)


class TooSlow(BaseException):
    """Not an Exception, which the product might catch."""


class _Enough(BaseException):
    """Not an Exception, which Hypothesis would take for a failure and replay."""


@contextmanager
def promptly():
    """Counts processor time, so that a busy machine causes no finding."""

    def give_up(*_):
        raise TooSlow(f"it took over {MOST_CPU_SECONDS} s")

    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, MOST_CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def check_refusal(error, own_type):
    """A refusal is of exactly the project's type, and in the project's words."""
    where = _place(error)
    raiser = traceback.extract_tb(error.__traceback__)[-1]
    if type(error) is not own_type or not (_is_ours(raiser) and raiser.line.startswith("raise")):
        raise error
    assert len(str(error).split()) > 2, f"the refusal from {where} explains nothing"


def fuzz(fuzzer, first_seed, seconds, most_inputs=None):
    result, began = Result(), time.monotonic()

    def attempt(case):
        result.tried += 1
        try:
            result.accepted += bool(check(case))
        except (Exception, TooSlow) as error:
            place, finding = _place(error), Finding(ascii(str(error))[1:-1][:300], _as_python(case))
            if len(finding.input) <= len(result.findings.get(place, finding).input):
                result.findings[place] = finding
        result.seconds = time.monotonic() - began
        if result.tried >= most_inputs if most_inputs else result.seconds >= seconds:
            raise _Enough

    # Failures are collected and not shrunk: the first would end the search, for an unknown time.
    generating = settings(
        max_examples=_BATCH,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        derandomize=False,
        suppress_health_check=list(HealthCheck),
    )
    search = generating(given(fuzzer.inputs)(attempt))
    with TemporaryDirectory() as folder, fuzzer.checker(Path(folder)) as check, suppress(_Enough):
        set_hypothesis_home_dir(Path(folder, "hypothesis"))
        for batch in count():
            seed(f"{first_seed} {batch}")(search)()
    return result


def _is_ours(frame):
    path = Path(frame.filename)
    return path.is_relative_to(_CHECKOUT) and "site-packages" not in path.parts


def _place(error):
    frames = traceback.extract_tb(error.__traceback__)
    last = [frame for frame in frames if _is_ours(frame) and frame.name != "give_up"][-1]
    return f"{type(error).__name__} at {Path(last.filename).relative_to(_CHECKOUT)}:{last.lineno}"


def _as_python(value):
    """An expression for the value, in which a long repetition is a product."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!a}: {_as_python(v)}" for key, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_python, value))}]"
    if isinstance(value, str) and (run := _LONG_RUN.search(value)):
        before, after = value[: run.start()], value[run.end() :]
        return f"{before!a} + {run[1]!a} * {len(run[0]) // len(run[1])} + {_as_python(after)}"
    return ascii(value)
