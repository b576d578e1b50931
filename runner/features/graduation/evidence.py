"""Whether a job's recorded runs look mechanical, and what a script would save."""

from collections import Counter
from typing import Literal

import msgspec

from runner.base.errors import RunnerError
from runner.base.text import count
from runner.base.times import DAY
from runner.features.graduation import fetching
from runner.features.graduation.agreement import NUMBER, WORD
from runner.features.graduation.cases import LEAST_RUNS, Recorded, usual_cost
from runner.features.graduation.fetching import MOSTLY
from runner.features.graduation.state import SPOT_CHECK_EVERY, Cost
from runner.model.job import Job

Step = Literal["collect", "script", "wait", "stay"]
_FIXED_WORD = 3  # A word that this many replies add to their input is part of their form.


class Evidence(msgspec.Struct):
    step: Step
    in_words: str
    monthly: Cost = msgspec.field(default_factory=Cost)


def weigh(job: Job, runs: list[Recorded]) -> Evidence:
    if job.queue:
        return Evidence("stay", "it runs on another host")
    if len(runs) < LEAST_RUNS:
        return Evidence("wait", f"{len(runs)} of the {LEAST_RUNS} runs that it takes are on record")
    if any(run.calls for run in runs):
        return _of_calls(job, runs)
    if job.agent != "builtin" and not any(run.input for run in runs):
        return Evidence(
            "stay", f"it is fed no text, and the calls of {job.agent} are not on record"
        )
    step, in_words, mechanical = _of_replies(runs)
    usual, saved_runs = usual_cost(runs), mechanical * (1 - 1 / SPOT_CHECK_EVERY)
    saved = Cost(round(usual.tokens * saved_runs), usual.usd and usual.usd * saved_runs)
    return Evidence(step, in_words, _each_month(saved, runs))


def _of_calls(job: Job, runs: list[Recorded]) -> Evidence:
    calls, alike = fetching.usual_calls(runs)
    if not calls:
        return Evidence("stay", "it needs judgement: its tool calls vary, or change things")
    made = f"{len(alike)} of {len(runs)} runs made the same {count(len(calls), 'read-only call')}"
    if silent := sum(not run.output for run in alike):
        made += f", and {silent} of them replied NO_REPLY"
    try:
        return Evidence("collect", made, _each_month(fetching.propose(job, runs).saved, runs))
    except RunnerError as error:
        return Evidence("stay", f"{made}, but {error}")


def _of_replies(runs: list[Recorded]) -> tuple[Step, str, int]:
    """Also returns how many of the runs a script could probably answer."""
    messages = [run for run in runs if run.output]
    silent = len(runs) - len(messages)
    if len({tuple(run.output.split()) for run in runs}) == 1:
        sameness = "had the same message" if messages else "replied NO_REPLY"
        return "wait", f"all {len(runs)} runs {sameness}, which is too uniform to prove a script", 0
    if len({run.input for run in runs}) == 1:
        return "stay", "it needs judgement: its input never changes, and its reply does", 0
    quiet = f"{silent} of {len(runs)} runs replied NO_REPLY; " if silent else ""
    [(form, alike)] = Counter(map(_form, messages)).most_common(1)
    if alike >= max(2, MOSTLY * len(messages)):
        around = f" around {count(form.count('#'), 'number')}" if "#" in form else ""
        return "script", f"{quiet}the reply is a fixed form{around}", silent + alike
    if (assembled := _assembled(messages)) >= max(2, MOSTLY * len(messages)):
        how = "the reply is put together from its input and fixed words"
        return "script", quiet + how, silent + assembled
    if silent >= MOSTLY * len(runs):
        return "script", f"{quiet}a script could answer those, and leave the rest", silent
    own = f"{len(messages) - assembled} of {count(len(messages), 'message')}"
    return "stay", f"it needs judgement: {own} are in the model's own words", 0


def _form(run: Recorded) -> str:
    return " ".join(NUMBER.sub("#", run.output.replace("#", " ")).split())


def _assembled(messages: list[Recorded]) -> int:
    """How many add no word to their input but those that many others add too."""
    added = [_words(run.output) - _words(run.input) for run in messages]
    least = min(len(messages), max(_FIXED_WORD, len(messages) // 5))
    fixed = {
        word for word, times in Counter(w for each in added for w in each).items() if times >= least
    }
    return sum(each <= fixed for each in added)


def _words(text: str) -> set[str]:
    return set(WORD.findall(NUMBER.sub(" ", text.casefold())))


def _each_month(saved: Cost, runs: list[Recorded]) -> Cost:
    """At the pace of the recorded runs. Those of less than a day count as a day's."""
    slots = [run.slot.timestamp() for run in runs]
    span = (max(slots) - min(slots)) * len(runs) / (len(runs) - 1)
    times = 30 * DAY / max(span, DAY)
    return Cost(round(saved.tokens * times), saved.usd and round(saved.usd * times, 6))
