from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest

from runner.features.graduation.agreement import agrees
from runner.features.graduation.candidate import Answer
from runner.features.graduation.cases import Recorded
from runner.features.graduation.evidence import weigh
from runner.features.graduation.proof import check
from runner.features.graduation.state import Cost
from runner.features.graduation.writing import split
from runner.model.job import Job

FED = "Alice web-1 1234"


@pytest.mark.parametrize(
    ("one", "other", "as_text", "as_facts"),
    [
        ("a  b\n", " a b", True, True),
        ("", "", True, True),
        ("", "3 left", False, False),
        ("Alice merged 1,234 lines.", "1234 lines were merged by Alice", False, True),
        ("Alice merged it.", "Somebody merged it.", False, False),
        ("Merged by Bob.", "Merged by Eve.", False, False),
        ("web-1 is down", "down: web-1", False, True),
        ("web-1 is down", "db-1 is down", False, False),
        ("It is 3.0 now", "now 3", False, True),
        ("It is -3 now", "now 3", False, False),
        ("See https://a.example/x.", "(https://a.example/x)", False, True),
        ("See https://a.example/x", "See https://a.example/y", False, False),
        ("all is well", "all is lost", False, False),
    ],
)
def test_agreement(one, other, as_text, as_facts):
    for pair in ((one, other), (other, one)):
        assert (agrees(*pair, FED, "text"), agrees(*pair, FED, "facts")) == (as_text, as_facts)


def recorded(pairs):
    start, cost = datetime(2030, 1, 1, tzinfo=UTC), Cost(1000, 0.01)
    return [
        Recorded(fed, reply, n, start + timedelta(hours=n), calls=[], turns=1, cost=cost)
        for n, (fed, reply) in enumerate(pairs)
    ]


LOADS = recorded((f"load {n}", f"Load is {n}." * (n % 3 == 0)) for n in range(100, 400, 11))
STATES = recorded(
    (f"at {n}0: {s}", f"It is {s}.") for n, s in enumerate(["up", "down", "slow"] * 4)
)


@pytest.mark.parametrize("otherwise", [Answer(), Answer(failure="x")])
def test_a_table_of_the_recorded_inputs_is_refused(otherwise):
    table = {run.input: Answer(run.output) for run in LOADS}
    proof = check(lambda case: table.get(case.input, otherwise), LOADS, "text")
    assert proof.agreed == len(LOADS) and "by heart" in proof.refusal


def test_a_rule_with_a_table_of_states_is_not_taken_for_memory():
    def ask(case):
        state = case.input.split()[-1]
        return Answer(f"It is {state}.") if state in ("up", "down", "slow") else Answer(failure="x")

    assert check(ask, STATES, "text").refusal is None


def table_of(runs, otherwise):
    table = {run.input: Answer(run.output) for run in runs}
    return lambda case: table.get(case.input, otherwise)


@pytest.mark.parametrize("message", ["The disk is at {}%.", "The disk is full."])
@pytest.mark.parametrize("full", [90, 99])
def test_a_rare_message_must_not_be_known_by_heart(message, full):
    def rule(case):
        percent = int(case.input[5:-1])
        return Answer(message.format(percent) if 90 <= percent < 100 else "")

    runs = recorded((f"/srv {n}%", message.format(n) * (n == full)) for n in (10, 20, 30, 40, full))
    assert "by heart" in check(table_of(runs, Answer()), runs, "text").refusal
    assert check(rule, runs, "text").refusal is None


def test_a_table_of_inputs_that_share_all_their_words_is_refused():
    inputs = list(map(" ".join, permutations(["rail", "port", "tax", "oil"], 3)))[::2]
    runs = recorded((fed, f"Score {n}") for n, fed in enumerate(inputs))
    assert "by heart" in check(table_of(runs, Answer()), runs, "text").refusal
    runs = recorded((fed, fed[:3]) for fed in inputs)
    assert check(lambda case: Answer(case.input[:3]), runs, "text").refusal is None


def test_a_script_that_mostly_declines_is_refused():
    declined = Answer(failure="x", has_declined=True)
    proof = check(lambda case: Answer(case.output) if case.output else declined, LOADS, "text")
    assert "to the model" in proof.refusal


def test_what_is_kept_back_has_both_kinds_and_no_input_that_is_shown():
    seen, kept_back = split(LOADS + LOADS)
    assert {bool(run.output) for run in kept_back} == {True, False}
    assert not {run.input for run in seen} & {run.input for run in kept_back}
    assert len(seen) + len(kept_back) == 2 * len(LOADS)


@pytest.mark.parametrize(
    ("pairs", "step", "words"),
    [
        ([("a", "")] * 4, "wait", "4 of the 5"),
        ([(str(n), "") for n in range(6)], "wait", "too uniform"),
        ([("a", f"poem {n}") for n in range(6)], "stay", "input never changes"),
        ([(f"{n} 2 {n}", f"{n} up, 2 down, {n} left") for n in range(6)], "script", "3 numbers"),
        ([(f"new: {w}", f"Read {w}!") for w in "abcdef"], "script", "put together"),
        ([(str(n), "") for n in range(9)] + [("x", "odd")], "script", "9 of 10 runs replied"),
        ([(str(n), f"It is {w}") for n, w in enumerate("abcdef")], "stay", "own words"),
    ],
)
def test_evidence(pairs, step, words):
    found = weigh(Job(name="a", timezone="UTC", agent="builtin"), recorded(pairs))
    assert found.step == step and words in found.in_words


def test_the_monthly_saving_follows_the_pace_of_the_runs():
    runs = recorded((f"load {n}", f"Load is {n}.") for n in range(48))
    found = weigh(Job(name="a", timezone="UTC", agent="builtin"), runs)
    assert found.monthly.usd == pytest.approx(720 * 0.01 * 19 / 20)
