"""Running a job again on the inputs of a past run.

The new run belongs to a stand-in for the job. It therefore counts against the budgets, but is no
part of the job's history, and no slot is skipped for it.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from runner.base.locks import job_lock_name, try_lock
from runner.base.placeholders import slug
from runner.engine.attempt import Attempt, StepOutput
from runner.engine.manual import Busy, run_here, stand_in_for
from runner.engine.runtime import Runtime
from runner.features.replay.case import Case
from runner.ledger.database import Transaction
from runner.model.job import Job
from runner.model.run import Run

TRIGGER = "replay"


def empty_scratch_folder(runtime: Runtime, job: Job) -> Path:
    """It holds what the job's latest replay has written, in one folder for each run."""
    folder = runtime.home.var / "replays" / slug(job.name)
    shutil.rmtree(folder, ignore_errors=True)
    return folder


def run_again(runtime: Runtime, job: Job, case: Case, scratch: Path) -> int:
    """Returns the new run's id."""
    recording = case.recording
    job = replace(job, env=job.env | {"RUNNER_REPLAY": str(scratch)}, only_if_changed=False)
    event = msgspec.json.encode(recording.event) if recording.event else None
    scratch.mkdir(parents=True, exist_ok=True)

    def make(run: Run) -> Attempt:
        attempt = Attempt(runtime, run, job, inputs=list(recording.context), event=event)
        attempt.is_admitted = True
        attempt.scratch.answers.write_bytes(case.calls.encode())
        if job.agent and (fed := recording.collected):
            at = datetime.fromisoformat(fed.time).timestamp() if fed.text else None
            attempt.collected = StepOutput(fed.text, at=at)
        return attempt

    with _beside_no_real_run(runtime, job, case):
        return run_here(runtime, lambda tx: _enter(runtime, tx, job, case), make).id


def really_runs(job: Job) -> bool:
    """Only a model that is asked by the built-in agent can be kept from the real world."""
    return job.agent != "builtin"


@contextmanager
def _beside_no_real_run(runtime: Runtime, job: Job, case: Case) -> Iterator[None]:
    if not really_runs(job):
        yield
        return
    if not (lock := try_lock(runtime.home, job_lock_name(case.run.job_id), wait=2)):
        raise Busy(f'"{job.name}" is running; replay it when that has ended')
    try:
        yield
    finally:
        lock.release()


def _enter(runtime: Runtime, tx: Transaction, job: Job, case: Case) -> Run:
    now = runtime.clock.now()
    stand_in = stand_in_for(tx, job, TRIGGER, now)
    today = tx.jobs.carried(case.run.job_id).get("checkpoint", b"")
    tx.jobs.carry(stand_in, "checkpoint", today if case.checkpoint is None else case.checkpoint)
    return tx.runs.enter_unscheduled(stand_in, TRIGGER, case.run.slot, now, record_only=True)
