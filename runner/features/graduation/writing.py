"""Having a model write the script, from some of the recorded runs."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from runner.base.errors import RunnerError
from runner.base.home import Home
from runner.engine.attempt import Attempt
from runner.engine.history import entry_of
from runner.engine.manual import run_here, stand_in_for
from runner.engine.runtime import Runtime
from runner.features.graduation import store
from runner.features.graduation.candidate import DECLINED, UNTRUSTED
from runner.features.graduation.cases import Recorded, cost_of
from runner.features.graduation.digests import prompt_text
from runner.features.graduation.hooks import today
from runner.features.graduation.proof import Proof
from runner.features.graduation.state import Cost
from runner.ledger.database import Transaction
from runner.model.job import Job
from runner.model.lifecycle import Status
from runner.model.run import Run
from runner.plugins.context import Input
from runner.views.overrides import with_overrides

PURPOSE = "graduation"
_MOST_SHOWN, _MOST_CHARACTERS = 12, 4000
_MODEL_FIELDS = ("model", "base_url", "model_timeout")
_TASK = f"""\
Write a Python 3.11 program that does by rule what a model did for a scheduled job. The data below \
has that job's prompt, and examples of its input with the right output.

- Read the input from stdin, and print the message. Print nothing if there is nothing to report.
- For input that you cannot handle with certainty, print nothing and exit with code {DECLINED}.
- Use only the standard library. There are no files and no network.
- The environment variable RUNNER_SLOT has the time of the run, in ISO form.
- It will be judged on other inputs, so find the rule and do not store the examples.

Reply with the program alone, in one code block."""
_REPAIR = "\n\nYour last program is among the data, with what was wrong. Correct it."


def split(runs: Sequence[Recorded]) -> tuple[list[Recorded], list[Recorded]]:
    """Those that the writer may see, and a third that is kept back. No input is in both."""
    newest_first = {run.input: run for run in reversed(runs)}.values()
    kinds = [
        [run.input for run in newest_first if bool(run.output) == kind] for kind in (True, False)
    ]
    kept_back = {text for kind in kinds for text in kind[1::3]}
    seen = [run for run in runs if run.input not in kept_back]
    return seen, [run for run in runs if run.input in kept_back]


def writing_job(home: Home, job: Job, model: str | None) -> Job:
    """The job, with the model that is to write its script."""
    if not model:
        if job.agent != "builtin":
            raise RunnerError(f"{job.agent} cannot be held to a budget; name a --model to write it")
        return job
    overrides: dict[str, object] = {"model": model}
    if job.agent != "builtin":
        overrides["agent"] = "builtin"
    return with_overrides(home, job, overrides)


class Writer:
    def __init__(self, runtime: Runtime, job: Job, seen: list[Recorded], budget: float) -> None:
        """`job` has the model that is to write."""
        self._runtime, self._job, self._budget = runtime, job, budget
        self._material = [Input("prompt", "", prompt_text(runtime.home, job)), *_examples(seen)]
        self.spent = Cost()

    def write(self, last: str | None = None, proof: Proof | None = None) -> str:
        inputs = list(self._material)
        if last and proof:
            inputs += [
                Input("your last program", "", last),
                Input("its faults", "", _faults(proof)),
            ]
        reply = self._ask(_TASK + _REPAIR * bool(last), inputs)
        block = re.search(r"^```\w*[ \t]*\n(.*?)(?:^```|\Z)", reply, re.DOTALL | re.MULTILINE)
        program = (block[1] if block else reply).replace(UNTRUSTED, "").strip()
        # Python obeys a `coding:` comment on line 2, which could hide code from a reader.
        return f"{UNTRUSTED}\n\n{program}\n"

    def _ask(self, task: str, inputs: list[Input]) -> str:
        runtime, job = self._runtime, self._job
        if (left := self._budget - (self.spent.usd or 0)) <= 0:
            raise RunnerError(f"the budget of ${self._budget:g} is spent")
        fields = {name: job.fields[name] for name in _MODEL_FIELDS if name in job.fields}
        fields["enabled_toolsets"] = []
        writing = Job(name=job.name, timezone=job.timezone, agent="builtin", prompt=task)
        writing = replace(writing, max_budget_usd=left, silence="never", fields=fields)

        def enter(tx: Transaction) -> Run:
            stand_in = stand_in_for(tx, job, PURPOSE, now := runtime.clock.now())
            return tx.runs.enter_unscheduled(stand_in, PURPOSE, int(now), now, record_only=True)

        def make(run: Run) -> Attempt:
            attempt = Attempt(runtime, run, writing, inputs=inputs)
            attempt.is_admitted = True
            return attempt

        entry = entry_of(runtime.ledger, run_here(runtime, enter, make).id)
        assert entry
        self._pay(cost_of(entry["usage"]))
        if entry["status"] != Status.OK:
            raise RunnerError(f"the model wrote no script: {entry['reason']}")
        return runtime.ledger.runs.logs(entry["id"], 1).get("output", "")

    def _pay(self, cost: Cost) -> None:
        usd = cost.usd or 0
        self.spent = Cost(self.spent.tokens + cost.tokens, (self.spent.usd or 0) + usd)
        with self._runtime.ledger.transaction() as tx:
            if row := tx.jobs.named(self._job.name):
                store.add_saving(tx, row.id, today(self._runtime), 0, Cost(-cost.tokens, -usd))


def _examples(seen: list[Recorded]) -> list[Input]:
    """The newest of different inputs, with as many messages as silences where there are enough."""
    different = list({run.input: run for run in seen}.values())[::-1]
    messages, silent = ([run for run in different if bool(run.output) == k] for k in (True, False))
    chosen = messages[: max(_MOST_SHOWN // 2, _MOST_SHOWN - len(silent))]
    return [
        Input(f"example {number}", run.slot.isoformat(), _example(run.input, run.output))
        for number, run in enumerate([*chosen, *silent][:_MOST_SHOWN], 1)
    ]


def _example(fed: str, right: str) -> str:
    return f"Input:\n{_shortened(fed)}\nRight output:\n{right or '(nothing)'}"


def _faults(proof: Proof) -> str:
    faults = [f"It was refused: {proof.refusal}."]
    for each in proof.disagreements[:3]:
        said = (
            f"It {each.failure}" if each.failure else f"It printed:\n{each.script or '(nothing)'}"
        )
        faults.append(f"{_example(each.input, each.model)}\n{_shortened(said)}")
    return "\n\n".join(faults)


def _shortened(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}\n[… and more]\n"
