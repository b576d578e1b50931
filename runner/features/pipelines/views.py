"""What `why`, `show` and a dry run say about the links between jobs."""

import shlex
from typing import Any

import msgspec

from runner.engine.history import history
from runner.features.pipelines.reasons import PipelineReason, PipelineTrigger
from runner.ledger.database import Ledger
from runner.model.job import Job
from runner.model.lifecycle import Status
from runner.plugins.context import Context, Input
from runner.registry.validate import Registry
from runner.views.hooks import Advice, ViewHooks
from runner.views.story import Story

_ADVICE: dict[str, Advice] = {
    PipelineReason.GATE_UNMET: Advice("state", "Look at the job that should have met this gate."),
    PipelineReason.CONTEXT_TOO_OLD: Advice(
        "state", 'Ask `runner why` about that job, or raise "context_max_age".'
    ),
}
_CAUSES: dict[str, str] = {PipelineTrigger.AFTER: "by the job that it comes after"}


class PipelineViews(ViewHooks):
    advice = _ADVICE
    causes = _CAUSES

    def starts(self, job: Job) -> str | None:
        return "after the jobs that it follows" if job.after else None

    def explain(self, story: Story, ledger: Ledger) -> None:
        upstream = story.job.after if story.job and story.at is None else ()
        for row in filter(None, map(ledger.jobs.named, upstream)):
            for last in history(ledger, job_ids=[row.id], limit=1):
                had_output = last["status"] == Status.OK and not last["silent"]
                if last["id"] > (story.run or {}).get("id", 0) and not had_output:
                    ending = "silent" if last["silent"] else last["status"]
                    advice = f"Ask `runner why {shlex.quote(row.name)}`."
                    story.say(f'It comes after "{row.name}", whose latest run is {ending}.', advice)

    def links(self, registry: Registry, name: str) -> dict[str, Any]:
        job = registry.entry(name).job
        return {
            "after": job.after if job else [],
            "context_from": [each for each in job.context_from if each != "self"] if job else [],
            "starts": registry.settings.dependants.get(name, []),
            "read_by": [each.name for each in registry.jobs if name in each.context_from],
        }

    def example_inputs(self, job: Job, time: str) -> list[Input]:
        names = dict.fromkeys(job.after + job.context_from)
        return [Input(name, time, f"[the output of {name}]") for name in names]

    def preview(self, context: Context) -> dict[str, Any]:
        return {"require": msgspec.to_builtins(context.job.require)}
