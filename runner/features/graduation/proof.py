"""Checking a script against recorded runs."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from runner.base.errors import RunnerError
from runner.base.text import count
from runner.features.graduation.agreement import agrees
from runner.features.graduation.candidate import Ask
from runner.features.graduation.cases import LEAST_RUNS, Case, Recorded
from runner.features.graduation.memorising import has_memorised
from runner.features.graduation.state import Agree

_MOST_WRONG = 5  # A script that hangs would otherwise take hours to be refused.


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
    elif has_memorised(ask, answered, cases):
        proof.refusal = (
            "it knows the recorded inputs by heart, and fails on each that is changed a little"
        )
    return proof
