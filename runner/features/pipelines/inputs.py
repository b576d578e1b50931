"""The output of other runs that a run is given, by `after` and `context_from`."""

from runner.base.times import format_duration, iso
from runner.features.pipelines.reasons import PipelineReason
from runner.ledger.database import Ledger
from runner.model.decisions import Skip
from runner.model.job import Job
from runner.model.run import Run
from runner.plugins.context import Input


def upstream_of(ledger: Ledger, run: Run, job: Job, now: float) -> list[Input] | Skip:
    """A run by hand gets the last output of the jobs that it comes after."""
    cause = ledger.runs.output_of(run.upstream) if run.upstream else None
    found = {cause.job: cause} if cause else {}
    max_age = job.context_max_age
    for name in (*(() if cause else job.after), *job.context_from):
        row = ledger.jobs.named(job.name if name == "self" else name)
        last = ledger.runs.output_of(row.last_output) if row and row.last_output else None
        if last and (max_age is None or now - last.finished_at <= max_age):
            found.setdefault(last.job, last)
        # Its own output is optional, or a job that was silent for a while could never run again.
        elif max_age is not None and name != "self":
            if not last:
                return Skip(f'"{name}" has no output yet', PipelineReason.CONTEXT_TOO_OLD)
            age = format_duration(now - last.finished_at)
            return Skip(f'the last output of "{name}" is {age} old', PipelineReason.CONTEXT_TOO_OLD)
    return [Input(each.job, iso(each.finished_at, job.zone), each.text) for each in found.values()]


def as_file(job: Job, inputs: list[Input]) -> str:
    """For $RUNNER_CONTEXT. One `after` job's output stands alone, for scripts to parse."""
    if len(inputs) == 1 and not job.context_from:
        return f"{inputs[0].text}\n"
    return "\n".join(f"## {each.job} ({each.time})\n{each.text}\n" for each in inputs)
