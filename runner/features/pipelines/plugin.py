"""`after` and `require`, on the same hooks that any plugin has."""

from collections.abc import Callable, Iterator
from typing import Any

from runner.features.pipelines.endings import ENDINGS, Ending
from runner.features.pipelines.gates import unmet
from runner.features.pipelines.reasons import PipelineReason, PipelineTrigger
from runner.model.decisions import Event, Skip
from runner.model.job import Job
from runner.model.problem import Problem
from runner.model.settings import Settings
from runner.plugins.context import Context
from runner.plugins.fields import JobField
from runner.plugins.hookspecs import Check, hookimpl

AFTER_ON = JobField(
    "after_on", str, 'Which end of an "after" job starts it.', choices=ENDINGS, owner="pipelines"
)
AFTER_ALL = JobField("after_all", bool, 'Wait for all of the "after" jobs.', owner="pipelines")
_ARRIVALS = "after_all "  # Before a job's name, as a key of the memory.


def ending_of(job: Job) -> str:
    return str(AFTER_ON.of(job, "output"))


@hookimpl
def runner_check_job(job: Job) -> Iterator[Problem]:
    for field in (AFTER_ON, AFTER_ALL) if job.fields and not job.after else ():
        if field.of(job):
            yield Problem(field.name, 'has no effect without "after"', "warning")


@hookimpl
def runner_follow_up(
    job: Job,
    run_id: int,
    status: str,
    output: str,
    settings: Settings,
    reason: str | None,
    reason_code: str | None,
    find_job: Callable[[str], Job | None],
    memory: dict[str, Any],
) -> Iterator[Event]:
    ending = Ending(job.name, run_id, status, reason, reason_code, bool(output))
    if (arrived := memory.get(_arrivals_at(job))) and ending.is_a("end"):
        # The job has run, as by hand, and so has had what came before.
        memory[_arrivals_at(job)] = {k: each for k, each in arrived.items() if each["run"] > run_id}
    for name in settings.dependants.get(job.name, ()):
        dependant = find_job(name)
        if dependant and (runs := _causes(dependant, ending, memory)):
            yield Event(name, PipelineTrigger.AFTER, str(run_id), {"runs": runs})


def _causes(dependant: Job, ending: Ending, memory: dict[str, Any]) -> list[dict[str, Any]]:
    """The runs that start the dependant now, if any."""
    if not ending.is_a(ending_of(dependant)):
        return []
    if not AFTER_ALL.of(dependant):
        return [ending.as_data()]
    arrived = memory.pop(_arrivals_at(dependant), {}) | {ending.job: ending.as_data()}
    if arrived.keys() >= {*dependant.after}:
        return [arrived[name] for name in dependant.after]
    memory[_arrivals_at(dependant)] = arrived
    return []


def awaited_by(job: Job, memory: dict[str, Any]) -> list[str]:
    return [name for name in job.after if name not in memory.get(_arrivals_at(job), {})]


def rename_arrivals(memory: dict[str, Any], old: str, new: str) -> None:
    if arrived := memory.pop(_ARRIVALS + old, None):
        memory[_ARRIVALS + new] = arrived
    for key, arrived in memory.items():
        if key.startswith(_ARRIVALS) and old in arrived:
            arrived[new] = arrived.pop(old) | {"job": new}


def _arrivals_at(job: Job) -> str:
    return _ARRIVALS + job.name


@hookimpl(tryfirst=True)  # Nobody should be asked to approve a run that a gate would skip.
def runner_admit(ctx: Context, check: Check) -> Skip | None:
    for gate in ctx.job.require:
        if reason := unmet(gate, ctx, check):
            return Skip(reason, PipelineReason.GATE_UNMET, report=gate.report)
    return None
