"""Telling a rule from a table of the recorded inputs, by changing those inputs a little."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from msgspec.structs import replace

from runner.features.graduation.agreement import WORD
from runner.features.graduation.candidate import Answer, Ask
from runner.features.graduation.cases import Case

_LEAST_PROBES, _MOST_PROBES = 3, 10
_TOKEN = re.compile(rf"[0-9]+(?:\.[0-9]+)?|{WORD.pattern}")
_LAST_DIGITS = re.compile(r"[0-9]{1,9}\Z")


class _Probe(NamedTuple):
    case: Case  # With an input that is not on record, and the output of the one that is.
    must_show: bool  # What has changed is part of that output.

    def is_followed_by(self, said: Answer) -> bool:
        is_same_kind = not said.failure and bool(said.text) == bool(self.case.output)
        return is_same_kind and not (self.must_show and said.text == self.case.output)


def has_memorised(ask: Ask, answered: Sequence[Case], cases: Sequence[Case]) -> bool:
    """`answered` are the cases that the script has answered, with its own output."""
    prober = _Prober(cases)
    answered = list({case.input: case for case in answered}.values())
    messages = [case for case in answered if case.output]
    kinds = (
        (next(prober.of_shown(case), None) for case in messages),
        (next(prober.of_numbers(case), None) for case in messages),
        (next(prober.of_mixing(*pair), None) for pair in pairwise(messages)),
        (next(prober.of_numbers(case), None) for case in answered),
    )
    for kind in kinds:
        if len(probes := list(islice(filter(None, kind), _MOST_PROBES))) >= _LEAST_PROBES:
            if not any(probe.is_followed_by(ask(probe.case)) for probe in probes):
                return True
            break
    return len(messages) < _LEAST_PROBES and _drops_similar_messages(ask, prober, messages)


def _drops_similar_messages(ask: Ask, prober: "_Prober", messages: list[Case]) -> bool:
    """One or two messages show little, so here it is enough to leave a new input to the model."""
    probes = [it for case in messages for it in islice(prober.of_numbers(case), _MOST_PROBES)]
    probes = [probe for probe in probes if probe.must_show] or probes
    answers = ((probe, ask(probe.case)) for probe in probes)
    return bool(probes) and not any(it.has_declined or p.is_followed_by(it) for p, it in answers)


class _Prober:
    def __init__(self, cases: Sequence[Case]) -> None:
        self._inputs = {case.input for case in cases}
        self._seen = Counter(each for text in self._inputs for each in set(_TOKEN.findall(text)))

    def of_shown(self, case: Case) -> Iterator[_Probe]:
        """Changes a number or a name that only this input has, and that the output repeats."""
        shown = set(_TOKEN.findall(case.output))
        return self._changing(case, [each for each in self._own_tokens(case) if each in shown])

    def of_numbers(self, case: Case) -> Iterator[_Probe]:
        """Changes a number that only this input has."""
        return self._changing(case, list(filter(_LAST_DIGITS.search, self._own_tokens(case))))

    def of_mixing(self, case: Case, other: Case) -> Iterator[_Probe]:
        """Takes one word from the same place in another input."""
        for own, new in zip(_TOKEN.finditer(case.input), _TOKEN.findall(other.input), strict=False):
            mixed = case.input[: own.start()] + new + case.input[own.end() :]
            if new != own[0] and mixed not in self._inputs:
                yield _Probe(replace(case, input=mixed), must_show=False)

    def _own_tokens(self, case: Case) -> list[str]:
        return [each for each in dict.fromkeys(_TOKEN.findall(case.input)) if self._seen[each] == 1]

    def _changing(self, case: Case, tokens: list[str]) -> Iterator[_Probe]:
        shown = set(_TOKEN.findall(case.output))
        for token in tokens:
            for new in _neighbours(token):
                if (changed := _with_token(case.input, token, new)) not in self._inputs:
                    yield _Probe(replace(case, input=changed), token in shown)


def _neighbours(token: str) -> list[str]:
    """A number goes both ways, since it may lie just at a threshold."""
    if not (digits := _LAST_DIGITS.search(token)):
        return [f"{token}x"]
    number, width = int(digits[0]), len(digits[0]) if digits[0][0] == "0" else 0
    return [f"{token[: digits.start()]}{n:0{width}}" for n in (number + 1, number - 1) if n >= 0]


def _with_token(text: str, old: str, new: str) -> str:
    return _TOKEN.sub(lambda found: new if found[0] == old else found[0], text)
