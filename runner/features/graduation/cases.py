"""What the model was fed and what it replied, read from the logs that `replay` keeps."""

from contextlib import suppress
from datetime import MAXYEAR, MINYEAR, UTC, datetime
from statistics import fmean
from typing import Any

import msgspec

from runner.base.home import Home
from runner.engine.history import entry_of
from runner.features.graduation import store
from runner.features.graduation.digests import prompt_digest
from runner.features.graduation.state import Cost
from runner.ledger.database import Ledger
from runner.model.job import Job
from runner.plugins.context import Input

LEAST_RUNS, MOST_RUNS = 5, 200


class Call(msgspec.Struct):
    tool: str
    arguments: dict[str, Any]
    result: str
    failed: bool = False


class Case(msgspec.Struct, omit_defaults=True):
    """As in a script's file of cases. One that a person has added needs no run and no slot."""

    input: str
    output: str  # Empty for silence.
    run: int = 0
    slot: datetime = datetime(2000, 1, 1, tzinfo=UTC)

    def __post_init__(self) -> None:
        if self.slot.year in (MINYEAR, MAXYEAR):  # In another time zone it may be no date at all.
            raise ValueError(f"a slot cannot be in the year {self.slot.year}")


class Recorded(Case, kw_only=True):
    calls: list[Call]
    turns: int
    cost: Cost


class _Inputs(msgspec.Struct):
    definition: dict[str, Any]
    context: list[Input] = []
    collected: Input | None = None
    event: Any = None


def fed_text(event: dict[str, Any] | None, inputs: list[Input]) -> str:
    """A script's stdin. The times that the model is told are left out, as they never repeat."""
    parts = [(each.job or "collected", each.text) for each in inputs]
    if event and event["data"] is not None and event["kind"] != "after":
        parts.insert(0, ("event", msgspec.json.encode(event).decode()))
    if len(parts) == 1:
        return f"{parts[0][1]}\n"
    return "\n".join(f"## {source}\n{text}\n" for source, text in parts)


def recorded_runs(home: Home, ledger: Ledger, job: Job) -> list[Recorded]:
    """Those under today's prompt and with today's kind of input, oldest first."""
    row, prompt, found = ledger.jobs.named(job.name), prompt_digest(home, job), []
    for run_id in store.judged_runs(ledger, row.id, MOST_RUNS) if row else ():
        entry, note = entry_of(ledger, run_id), store.note_of(ledger, run_id)
        if not (entry and entry.get("usage")):
            continue
        logs = ledger.runs.logs(run_id, entry["attempt"])
        inputs = msgspec.json.decode(logs["inputs"], type=_Inputs)
        then = [inputs.definition.get(key) for key in ("prompt", "prompt_file")]
        has_prompt = note.prompt == prompt if note else then == [job.prompt, job.prompt_file]
        if has_prompt and inputs.definition.get("executor", "") == job.executor:
            found.append(_recorded(entry, logs, inputs))
    return found


def _recorded(entry: dict[str, Any], logs: dict[str, str], inputs: _Inputs) -> Recorded:
    fed = fed_text(inputs.event, [*inputs.context, *filter(None, [inputs.collected])])
    calls = []
    for line in logs.get("calls", "").split("\n"):
        with suppress(msgspec.DecodeError):  # A long record ends in a part of a line.
            calls.append(msgspec.json.decode(line, type=Call))
    usage, slot = entry["usage"], datetime.fromisoformat(entry["slot"])
    output, turns, cost = logs.get("output", ""), usage["turns"], cost_of(usage)
    return Recorded(fed, output, entry["id"], slot, calls=calls, turns=turns, cost=cost)


def cost_of(usage: dict[str, Any] | None) -> Cost:
    if not usage:
        return Cost()
    return Cost(usage["input_tokens"] + usage["output_tokens"], usage["cost_usd"])


def usual_cost(runs: list[Recorded]) -> Cost:
    known = [each.cost.usd for each in runs if each.cost.usd is not None]
    return Cost(round(fmean(each.cost.tokens for each in runs)), fmean(known) if known else None)
