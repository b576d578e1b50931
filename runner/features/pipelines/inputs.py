"""The output of other runs that a run is given, by `after` and `context_from`."""

from collections.abc import Iterator
from datetime import datetime, time, timedelta
from typing import Any

import msgspec

from runner.base.times import format_duration, iso
from runner.features.pipelines.plugin import AFTER_ALL
from runner.features.pipelines.reasons import PipelineReason, PipelineTrigger
from runner.features.pipelines.store import Output, output_of
from runner.ledger.database import Ledger
from runner.ledger.jobs import JobRow
from runner.model.decisions import Skip
from runner.model.job import Job
from runner.model.lifecycle import FAILURES, Status
from runner.model.run import Run
from runner.model.slots import is_superseded
from runner.plugins.context import Input, under_headings


def upstream_of(ledger: Ledger, run: Run, job: Job, now: float) -> list[Input] | Skip:
    """A run by hand gets the last output of the jobs that it comes after."""
    found = {each.job: each for each in _causes(ledger, run, now)}
    max_age, then = job.context_max_age, _as_of(run, job, ledger.present(now))
    for name in (*(() if run.upstream else job.after), *job.context_from):
        row = ledger.jobs.named(job.name if name == "self" else name)
        until = run.slot - 1 if then and name == "self" else then
        last = _last_output(ledger, row, until) if row else None
        age = (then or now) - last.at if last else 0
        if last and (max_age is None or age <= max_age):
            found.setdefault(last.job, last)
        # Its own output is optional, or a job that was silent for a while could never run again.
        elif name == "self":
            continue
        elif last:
            return _too_old(f'the last output of "{name}" is {format_duration(age)} old')
        elif then:
            return _too_old(f'the ledger has no output of "{name}" from that time')
        elif max_age is not None:
            return _too_old(f'"{name}" has no output yet')
    return [Input(each.job, iso(each.at, job.zone), each.text) for each in found.values()]


def _causes(ledger: Ledger, run: Run, now: float) -> Iterator[Output]:
    """What the runs that started this one have to say. A silent one says nothing."""
    if not run.upstream:
        return
    event = msgspec.json.decode(ledger.runs.payload(run.id) or b"{}")
    causes: list[dict[str, Any]] = [{"run": run.upstream}]
    if event.get("kind") == PipelineTrigger.AFTER and event["data"]:
        causes = event["data"]["runs"]
    for cause in causes:
        if output := output_of(ledger, cause["run"]):
            yield output
        elif cause.get("status") in (*FAILURES, Status.CANCELLED):
            text = f'"{cause["job"]}" ended as {cause["status"]}: {cause["reason"]}'
            yield Output(cause["job"], now, text)


def _as_of(run: Run, job: Job, now: float) -> int | None:
    """For a run that makes up for an old slot: the last slot whose output it may see."""
    if not run.is_past or not (run.upstream or is_superseded(job, run.slot, now)):
        return None
    slot = datetime.fromtimestamp(run.slot, job.zone)
    names_a_day = not (job.schedule or run.upstream) and slot.time() == time()
    return int((slot + timedelta(days=1)).timestamp()) - 1 if names_a_day else run.slot


def _last_output(ledger: Ledger, row: JobRow, until: int | None) -> Output | None:
    if until is None:
        return output_of(ledger, row.last_output) if row.last_output else None
    run = ledger.runs.last_with_output(row.id, until)
    return output_of(ledger, run.id) if run else None


def _too_old(reason: str) -> Skip:
    return Skip(reason, PipelineReason.CONTEXT_TOO_OLD)


def as_file(job: Job, inputs: list[Input]) -> str:
    """For $RUNNER_CONTEXT. One `after` job's output stands alone, for scripts to parse."""
    if len(inputs) == 1 and not (job.context_from or AFTER_ALL.of(job)):
        return f"{inputs[0].text}\n"
    return under_headings(inputs)
