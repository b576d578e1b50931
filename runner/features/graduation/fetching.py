"""The first step: making the tool calls that a model keeps making in a collect step instead."""

from collections import Counter
from datetime import timedelta
from itertools import pairwise
from typing import Any

import msgspec

from runner.base.errors import RunnerError
from runner.base.text import map_texts
from runner.features.graduation.cases import LEAST_RUNS, Call, Recorded, usual_cost
from runner.features.graduation.state import Cost, Graduation
from runner.model.job import Job

COLLECTOR = "tool_calls"
READ_ONLY = ("fetch_url", "read_file", "list_files")
MOSTLY = 0.8
_FETCHED = "What you would fetch or read has been collected for you, and follows."


class Proposal(msgspec.Struct):
    edit: dict[str, Any]
    runs: int
    alike: int  # The runs that made exactly these calls.
    unchanged: int  # Those of them that read what the run before had read.
    unchanged_messages: int  # Those of these that had a message all the same.
    saved: Cost  # Over all the runs, roughly.


def usual_calls(runs: list[Recorded]) -> tuple[list[dict[str, Any]], list[Recorded]]:
    """The read-only calls that most runs made, and those runs. Both are empty if there are none."""
    made = [_undated(run) for run in runs]
    [(usual, times)] = Counter(map(frozenset, made)).most_common(1)
    alike = [(run, calls) for run, calls in zip(runs, made, strict=True) if set(calls) == usual]
    calls = list(map(msgspec.json.decode, alike[-1][1]))
    if times < MOSTLY * len(runs) or not calls or any(it["tool"] not in READ_ONLY for it in calls):
        return [], []
    return calls, [run for run, _ in alike]


def propose(job: Job, runs: list[Recorded]) -> Proposal:
    _require_room(job)
    if len(runs) < LEAST_RUNS:
        raise RunnerError(
            f"it takes {LEAST_RUNS} recorded runs under this prompt, and there are {len(runs)}"
        )
    calls, alike = usual_calls(runs)
    if not calls:
        raise RunnerError("its runs do not keep making the same read-only tool calls")
    may_fail = any(call.failed for run in alike for call in run.calls)
    edit: dict[str, Any] = {
        "collector": COLLECTOR,
        "params": {"calls": calls} | ({"may_fail": True} if may_fail else {}),
        # Other input may be news, whatever the calls return.
        "only_if_changed": not any(run.input for run in runs),
        "prompt": "\n\n".join(filter(None, [job.prompt, _FETCHED])),
        "enabled_toolsets": _still_needed(job, runs, alike),
    }
    pairs = pairwise(alike) if edit["only_if_changed"] else ()
    unchanged = [run for before, run in pairs if _results(before) == _results(run)]
    share = len(unchanged) + sum(1 - 1 / max(1, run.turns) for run in alike if run not in unchanged)
    usual = usual_cost(alike)
    saved = Cost(round(usual.tokens * share), usual.usd and usual.usd * share)
    messages = sum(bool(run.output) for run in unchanged)
    return Proposal(edit, len(runs), len(alike), len(unchanged), messages, saved)


def undo(written: dict[str, Any], graduation: Graduation) -> None:
    """Takes the edit out of a job's entry. What a person has changed since then stays."""
    for name, before in graduation.before_collect.items():
        is_part_of_the_step = name in ("collector", "params", "only_if_changed")
        if is_part_of_the_step or written.get(name) == graduation.after_collect[name]:
            written.pop(name, None)
            written.update({} if before is None else {name: before})
    if _FETCHED in (written.get("prompt") or ""):
        written["prompt"] = written["prompt"].replace(_FETCHED, "").strip()


def _require_room(job: Job) -> None:
    if job.executor:
        raise RunnerError("it has a collect step already; add the calls to that")
    if job.fields.get("sandbox") and not job.fields["sandbox"]["network"]:
        raise RunnerError('a collect step would run in its sandbox; give that "network" first')


def _still_needed(job: Job, runs: list[Recorded], alike: list[Recorded]) -> list[str]:
    """Fed text may be hostile, so the model keeps only a toolset that it has used beyond these."""
    usual = set(_undated(alike[0]))
    tools = {msgspec.json.decode(it)["tool"] for run in runs for it in set(_undated(run)) - usual}
    toolsets = job.fields.get("enabled_toolsets", ("file", "web"))
    built_in = {"web": {"fetch_url"}, "file": {"read_file", "list_files", "write_file"}}
    others = tools.difference(*built_in.values())
    return [name for name in toolsets if (tools & built_in[name] if name in built_in else others)]


def _undated(run: Recorded) -> dict[bytes, Call]:
    """Its calls, by their JSON with `{date}` and `{yesterday}` in the place of those days."""
    today, yesterday = (str(run.slot.date() - timedelta(days)) for days in (0, 1))

    def undate(text: str) -> str:
        return text.replace(today, "{date}").replace(yesterday, "{yesterday}")

    return {
        msgspec.json.encode(
            {"tool": call.tool, "arguments": map_texts(call.arguments, undate)}, order="sorted"
        ): call
        for call in run.calls
    }


def _results(run: Recorded) -> dict[bytes, str]:
    return {key: call.result for key, call in _undated(run).items()}
