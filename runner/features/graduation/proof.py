"""Checking a script against recorded runs."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import msgspec
from msgspec.structs import replace

from runner.base.errors import RunnerError
from runner.base.text import count
from runner.features.graduation.agreement import WORD, agrees
from runner.features.graduation.candidate import Answer
from runner.features.graduation.cases import LEAST_RUNS, Case, Recorded
from runner.features.graduation.state import Agree

Ask = Callable[[Case], Answer]
_MOST_WRONG = 5  # A script that hangs would otherwise take hours to be refused.
_LEAST_PROBES, _MOST_PROBES = 3, 10
_TOKEN = re.compile(rf"[0-9]+(?:\.[0-9]+)?|{WORD.pattern}")


class Mismatch(msgspec.Struct):
    run: int
    input: str
    model: str
    script: str
    failure: str | None


class Proof(msgspec.Struct):
    runs: int
    agreed: int = 0
    declined: int = 0
    disagreements: list[Mismatch] = []
    refusal: str | None = None  # None if the script has passed.


def require_telling(runs: Sequence[Recorded]) -> None:
    """Raises RunnerError unless these runs could show that a script is right."""
    if with_calls := [each for each in runs if each.calls]:
        raise RunnerError(
            f"the model called tools in {len(with_calls)} of {count(len(runs), 'run')}, "
            "and a script gets only the fed text; try --collect first"
        )
    if len(runs) < LEAST_RUNS:
        raise RunnerError(
            f"it takes {LEAST_RUNS} recorded runs under this prompt, and there are {len(runs)}"
        )
    if len({tuple(each.output.split()) for each in runs}) == 1:
        sameness = "had the same message" if runs[0].output else "were silent"
        raise RunnerError(
            f"the record is too uniform to prove anything: all {len(runs)} runs {sameness}, so a "
            "script that never reads its input would pass"
        )


def check(ask: Ask, cases: Sequence[Case], agree: Agree) -> Proof:
    proof, answered = Proof(len(cases)), []
    for case in cases:
        said = ask(case)
        if said.has_declined:
            proof.declined += 1
        elif not said.failure and agrees(said.text, case.output, case.input, agree):
            answered.append(replace(case, output=said.text))
        else:
            wrong = Mismatch(case.run, case.input, case.output, said.text, said.failure)
            proof.disagreements.append(wrong)
            if len(proof.disagreements) == _MOST_WRONG:
                break
    proof.agreed = len(answered)
    if wrongs := len(proof.disagreements):
        proof.refusal = (
            f"it disagrees with {'at least ' * (wrongs == _MOST_WRONG)}{count(wrongs, 'run')}"
        )
    elif proof.declined > proof.agreed:
        proof.refusal = f"it leaves {proof.declined} of {len(cases)} runs to the model"
    elif _has_memorised(ask, answered, cases):
        proof.refusal = (
            "it knows the recorded inputs by heart, and fails on each that is changed a little"
        )
    return proof


def _has_memorised(ask: Ask, answered: list[Case], cases: Sequence[Case]) -> bool:
    """Changes a number or a name that only one input has. A general script follows the change."""
    seen = Counter(
        each for text in {case.input for case in cases} for each in set(_TOKEN.findall(text))
    )
    messages = [case for case in answered if case.output]
    for group, must_show in ((messages, True), (messages, False), (answered, False)):
        probes = [probe for case in group for probe in _probe(case, seen, must_show)]
        if len(probes) >= _LEAST_PROBES:
            return not any(_follows(ask(each), each, must_show) for each in probes[-_MOST_PROBES:])
    return False


def _probe(case: Case, seen: Counter[str], must_show: bool) -> Iterator[Case]:
    shown = set(_TOKEN.findall(case.output))
    for token in _TOKEN.findall(case.input):
        if seen[token] == 1 and (token in shown if must_show else token[-1].isdigit()):
            yield replace(case, input=_with_changed(case.input, token))
            return


def _with_changed(text: str, token: str) -> str:
    new = token[:-1] + (str(int(token[-1]) ^ 1) if token[-1].isdecimal() else f"{token[-1]}x")
    return _TOKEN.sub(lambda found: new if found[0] == token else found[0], text)


def _follows(said: Answer, probe: Case, must_show: bool) -> bool:
    is_same_kind = not said.failure and bool(said.text) == bool(probe.output)
    return is_same_kind and not (must_show and said.text == probe.output)
