"""`after` and `require`, on the same hooks that any plugin has."""

from collections.abc import Iterator

from runner.features.pipelines.gates import unmet
from runner.features.pipelines.reasons import PipelineReason, PipelineTrigger
from runner.model.decisions import Event, Skip
from runner.model.job import Job
from runner.model.settings import Settings
from runner.plugins.context import Context
from runner.plugins.hookspecs import Check, hookimpl


@hookimpl
def runner_follow_up(job: Job, run_id: int, output: str, settings: Settings) -> Iterator[Event]:
    for dependant in settings.dependants.get(job.name, ()) if output else ():
        yield Event(dependant, PipelineTrigger.AFTER, key=str(run_id))


@hookimpl(tryfirst=True)  # Nobody should be asked to approve a run that a gate would skip.
def runner_admit(ctx: Context, check: Check) -> Skip | None:
    for gate in ctx.job.require:
        if reason := unmet(gate, ctx, check):
            return Skip(reason, PipelineReason.GATE_UNMET, report=gate.report)
    return None
