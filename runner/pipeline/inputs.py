"""The output of other runs that a run is given, by `after` and `context_from`."""

from runner.ledger.database import Ledger
from runner.ledger.runs import Outcome, Run
from runner.plugins.context import Input
from runner.registry.model import Job
from runner.times import format_duration, iso


class TooOld(Exception):
    @property
    def outcome(self) -> Outcome:
        return Outcome("skipped", "context_too_old", str(self))


def upstream_of(ledger: Ledger, run: Run, job: Job, now: float) -> list[Input]:
    """Raises TooOld. A run by hand gets the last output of the jobs that it comes after."""
    trigger = ledger.runs.output_of(run.upstream) if run.upstream else None
    found = {trigger.job: trigger} if trigger else {}
    for name in (*(() if trigger else job.after), *job.context_from):
        row = ledger.jobs.named(job.name if name == "self" else name)
        last = ledger.runs.output_of(row.last_output) if row and row.last_output else None
        if (
            last
            and job.context_max_age is not None
            and now - last.finished_at > job.context_max_age
        ):
            if name != "self":  # Or a job that had been silent for a while could never run again.
                age = format_duration(now - last.finished_at)
                raise TooOld(f'the last output of "{name}" is {age} old')
        elif last:
            found.setdefault(last.job, last)
        elif job.context_max_age is not None and name != "self":
            raise TooOld(f'"{name}" has no output yet')
    return [Input(each.job, iso(each.finished_at, job.zone), each.text) for each in found.values()]


def as_file(job: Job, inputs: list[Input]) -> str:
    """For $RUNNER_CONTEXT. One `after` job's output stands alone, for scripts to parse."""
    if len(inputs) == 1 and not job.context_from:
        return f"{inputs[0].text}\n"
    return "\n".join(f"## {each.job} ({each.time})\n{each.text}\n" for each in inputs)
