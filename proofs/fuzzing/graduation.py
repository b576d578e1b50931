"""A script's file of cases, and the facts by which two answers are compared."""

import json
from contextlib import contextmanager

from hypothesis import strategies as st

from fuzzing.engine import Fuzzer, check_refusal, promptly
from fuzzing.grammar import INSTANT, ODD, joined, mostly, roughly
from fuzzing.sources import mutated, record
from runner.base.errors import RunnerError
from runner.features.graduation import proof
from runner.features.graduation.agreement import agrees
from runner.features.graduation.candidate import Answer
from runner.features.graduation.cases_file import cases_file, read_cases

_WORD = st.sampled_from(
    [
        *("is", "full.", "The", "Berlin", "db-1", "/srv", "me@e.example", "v1.2.3", "93%", "-4.50"),
        *("1,234,567", "1,23", "https://e.example/a_(1)?b=2.", "[a](http://e.example)", "٣", "ǅ"),
    ]
)
_TEXT = roughly(joined(" ", mostly(_WORD, st.sampled_from(ODD)), 1, 8), odds=1)
_SLOT = mostly("2030-01-07T08:00:00Z", INSTANT)
_CASE = record({"run": st.integers(1, 99), "slot": _SLOT, "input": _TEXT, "output": (_TEXT, "")})
_CASES = record({"agree": ("text", "facts"), "cases": st.lists(_CASE, max_size=4)})


@contextmanager
def _cases(folder):
    script = folder / "a.py"

    def echo(case):
        case.slot.timestamp()  # A real script gets it as RUNNER_SLOT.
        return Answer(case.output)

    @promptly()
    def check(text):
        cases_file(script).write_bytes(text.encode(errors="surrogatepass"))
        try:
            saved = read_cases(script)
        except RunnerError as error:
            return check_refusal(error, RunnerError)
        found = proof.check(echo, saved.cases, saved.agree)
        assert found.agreed == len(saved.cases), "a script that repeats the model disagrees"
        return True

    yield check


@contextmanager
def _facts(_folder):
    @promptly()
    def check(case):
        text, other, fed = case

        def is_same(one, two):
            return agrees(one, two, fed, "facts")

        assert is_same(f"Also 7 and {text}", f"Also 7, and {text}"), "a comma is taken for a fact"
        for one, two in [("86421", "86422"), ("Paris", "Rome"), ("http://a.b/c", "http://a.b/d")]:
            assert not is_same(f"{text} in {one}", f"{text} in {two}"), f"{one} passes for {two}"
        assert not (text.strip() and is_same(text, "")), "a message passes for silence"
        is_same(text, other)
        return True

    yield check


FUZZERS = {
    "cases": Fuzzer(roughly(mostly(_CASES, mutated(_CASES), 1).map(json.dumps)), _cases),
    "facts": Fuzzer(st.tuples(_TEXT, _TEXT, _TEXT), _facts),
}
