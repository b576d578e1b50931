"""One past run, read back from the ledger."""

from typing import Any

import msgspec

from runner.base.errors import RunnerError
from runner.engine.history import entry_of
from runner.features.replay import store
from runner.features.replay.recording import CALLS, INPUTS, Checkpoint, Recording
from runner.ledger.database import Ledger
from runner.model.job import Job
from runner.model.lifecycle import LIVE, Status
from runner.model.run import Run
from runner.plugins.context import Input


class Case(msgspec.Struct):
    run: Run
    entry: dict[str, Any]  # As in `history --json`, with the run's `output`.
    recording: Recording
    calls: str
    checkpoint: bytes | None  # None if it is not on record.


def last_cases(ledger: Ledger, job: Job, limit: int) -> list[Case]:
    row, judges = ledger.jobs.named(job.name), bool(job.agent and job.executor)
    if not (row and (ids := store.recorded_runs(ledger, row.id, limit, with_text=judges))):
        which = "run that collected text to judge" if judges else "run"
        raise RunnerError(f'"{job.name}" has no {which} on record yet')
    return [case_of(ledger, job, run_id) for run_id in ids]


def case_of(ledger: Ledger, job: Job, run_id: int) -> Case:
    entry = entry_of(ledger, run_id)
    if not entry or entry["job"] != job.name:
        raise RunnerError(f'"{job.name}" has no run {run_id}; see `runner history`')
    run = ledger.runs.get(run_id)
    logs = ledger.runs.logs(run_id, run.attempt)
    if INPUTS not in logs or run.status in LIVE:
        raise RunnerError(f"run {run_id} is {run.status}, and has no inputs on record")
    recording, output = msgspec.json.decode(logs[INPUTS], type=Recording), logs.get("output", "")
    if job.agent and job.executor and not recording.collected:
        if "agent" in recording.definition or run.status is not Status.OK:
            raise RunnerError(f"run {run_id} collected no text that a model could judge")
        recording.collected = Input(None, entry["finished_at"], output)  # It had no prompt yet.
    entry["output"] = output
    return Case(run, entry, recording, logs.get(CALLS, ""), _checkpoint_of(ledger, run))


def _checkpoint_of(ledger: Ledger, run: Run) -> bytes | None:
    if log := store.next_checkpoint_log(ledger, run.job_id, run=run.id):
        return msgspec.json.decode(log, type=Checkpoint).content
    return ledger.jobs.carried(run.job_id).get("checkpoint", b"")
