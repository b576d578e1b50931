"""Collected text that no agent has handled yet. Its collector may never print it again."""

from contextlib import suppress

import msgspec

from runner.alerts import events
from runner.files import write_atomically
from runner.ledger.runs import Outcome, Run
from runner.placeholders import slug
from runner.registry.model import Job
from runner.runtime import Runtime

NAME = "collected"
MAX_FAILED_RUNS = 3


class Collected(msgspec.Struct):
    text: str
    checkpoint: bytes  # Becomes the job's when the text has been handled.
    collected_at: float
    step: bytes  # What collected it.
    upstream: int | None
    failed_runs: int = 0


def waiting(carried: dict[str, bytes]) -> Collected | None:
    return msgspec.json.decode(carried[NAME], type=Collected) if NAME in carried else None


def step_of(job: Job) -> bytes:
    return msgspec.json.encode([job.executor, job.fields.get(job.executor), job.params])


def suits(collected: Collected, run: Run, job: Job) -> bool:
    """Text that another command collected, or for other input, cannot stand in for this run's."""
    return collected.step == step_of(job) and run.upstream in (None, collected.upstream)


def set_aside(runtime: Runtime, run: Run, job: Job, collected: Collected, why: str) -> None:
    """Needs a transaction."""
    name = f"state/set-aside/{slug(job.name)}-{run.id}.txt"
    write_atomically(runtime.home.root / name, f"{collected.text}\n".encode())
    runtime.ledger.jobs.carry(run.job_id, NAME, b"")
    events.text_set_aside(runtime, run, job, f"{why}; its collected text is now in {name}")


def keep(runtime: Runtime, run: Run, collected: Collected) -> None:
    """Needs a transaction."""
    runtime.ledger.jobs.carry(run.job_id, NAME, msgspec.json.encode(collected))


def note_failure(runtime: Runtime, run: Run, job: Job, outcome: Outcome) -> None:
    """Needs a transaction."""
    jobs = runtime.ledger.jobs
    collected = waiting(jobs.carried(run.job_id))
    # A provider's quota or a spent daily budget is no fault of the text's.
    if not collected or outcome.shared_cause or outcome.status in ("ok", "skipped", "cancelled"):
        return
    collected.failed_runs += 1
    keep(runtime, run, collected)
    if collected.failed_runs >= MAX_FAILED_RUNS:
        with suppress(OSError):  # Then it stays in the ledger.
            set_aside(runtime, run, job, collected, "failed three runs on one text")
            jobs.carry(run.job_id, "checkpoint", collected.checkpoint)
