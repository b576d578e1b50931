"""What `why`, `show` and a dry run say about the links between jobs."""

import shlex
from collections.abc import Iterator
from typing import Any

import msgspec

from runner.base.times import MINUTE, format_duration, start_of_minute
from runner.engine.history import history
from runner.engine.triggers import FOLLOW_UPS
from runner.features.pipelines.endings import Ending
from runner.features.pipelines.plugin import AFTER_ALL, awaited_by, ending_of
from runner.features.pipelines.reasons import PipelineReason, PipelineTrigger
from runner.ledger.database import Ledger
from runner.ledger.jobs import JobRow
from runner.model.job import Job
from runner.plugins.context import Context, Input
from runner.registry.validate import Registry
from runner.views.hooks import ODD_AFTER, Advice, Feed, ViewHooks
from runner.views.story import Story

_ADVICE: dict[str, Advice] = {
    PipelineReason.GATE_UNMET: Advice("state", "Look at the job that should have met this gate."),
    PipelineReason.CONTEXT_TOO_OLD: Advice(
        "state", 'Ask `runner why` about that job, or raise "context_max_age".'
    ),
}
_RUNS_SEARCHED = 20
_IN_WORDS = {"output": "", **{each: f", on {each}" for each in ("success", "failure", "end")}}
_CAUSES: dict[str, str] = {PipelineTrigger.AFTER: "by the job that it comes after"}


class PipelineViews(ViewHooks):
    advice = _ADVICE
    causes = _CAUSES

    def starts(self, job: Job) -> str | None:
        names = (" and " if AFTER_ALL.of(job) else " or ").join(job.after)
        return f"after {names}{_IN_WORDS[ending_of(job)]}" if names else None

    def explain(self, story: Story, ledger: Ledger) -> None:
        """An upstream run that did not end in the right way leaves no entry for this job."""
        if not (job := story.job):
            return
        until = None if story.at is None else start_of_minute(story.at) + MINUTE
        awaited = awaited_by(job, ledger.memory(FOLLOW_UPS))
        if AFTER_ALL.of(job) and story.at is None and 0 < len(awaited) < len(job.after):
            story.say(f"It is still waiting for {' and '.join(awaited)}.")
        for row in filter(None, map(ledger.jobs.named, awaited)):
            advice = f"Ask `runner why {shlex.quote(row.name)}`."
            runs = history(ledger, job_ids=[row.id], until=until, limit=_RUNS_SEARCHED)
            last = next((each for each in runs if not each["rehearsal"]), None)
            if not last:
                story.say(f'It comes after "{row.name}", which had not run.', advice)
            elif last["id"] > (story.run or {}).get("id", 0) and (cause := _no_start(job, last)):
                when = last["slot"][:16].replace("T", " ")
                sentence = f'It did not start for {when}: it comes after "{row.name}", {cause}.'
                story.say(sentence, advice)

    def oddities(
        self, ledger: Ledger, jobs: list[tuple[JobRow, Job]], now: float
    ) -> Iterator[tuple[str, str]]:
        for row, job in jobs:
            upstream = list(filter(None, map(ledger.jobs.named, job.after)))
            if job.schedule or not upstream or ending_of(job) != "output":
                continue
            since = max(row.active_since or now, *(each.output_at or 0 for each in upstream))
            silent_for = max(each.succeeded_at or 0 for each in upstream) - since
            if silent_for >= ODD_AFTER:
                names = " and ".join(f'"{each.name}"' for each in upstream)
                yield job.name, f"it waits for {names}, silent for {format_duration(silent_for)}"

    def links(self, registry: Registry, name: str) -> dict[str, Any]:
        job = registry.entry(name).job
        return {
            "after": job.after if job else [],
            "context_from": [each for each in job.context_from if each != "self"] if job else [],
            "starts": registry.settings.dependants.get(name, []),
            "read_by": [each.name for each in registry.jobs if name in each.context_from],
        }

    def feeds(self, registry: Registry) -> Iterator[Feed]:
        for job in registry.jobs:
            yield from (Feed(name, job.name, "runs after") for name in job.after)
            read = (name for name in job.context_from if name not in ("self", job.name, *job.after))
            yield from (Feed(name, job.name, "reads") for name in read)

    def example_inputs(self, job: Job, time: str) -> list[Input]:
        names = dict.fromkeys(job.after + job.context_from)
        return [Input(name, time, f"[the output of {name}]") for name in names]

    def preview(self, context: Context) -> dict[str, Any]:
        return {"require": msgspec.to_builtins(context.job.require)}


def _no_start(job: Job, run: dict[str, Any]) -> str | None:
    wanted = ending_of(job)
    if Ending.of_entry(run).is_a(wanted):
        return None
    if wanted != "output":
        return f'whose run is {run["status"]}, and "after_on" is {wanted}'
    if run["silent"]:
        return f"which was silent ({run['reason']}), and only real output starts it"
    return f"whose run is {run['status']}"
