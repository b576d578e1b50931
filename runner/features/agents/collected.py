"""Collected text that no agent has handled yet. Its collector may never print it again."""

from contextlib import suppress

import msgspec

from runner.base.files import write_atomically
from runner.base.placeholders import slug
from runner.engine.hooks import Trouble, features
from runner.engine.runtime import Runtime
from runner.ledger.database import Transaction
from runner.model.job import Job
from runner.model.run import Run

NAME = "collected"  # Among the values that a job carries.
MAX_FAILED_RUNS = 3


class Collected(msgspec.Struct):
    text: str
    checkpoint: bytes  # It becomes the job's when the text has been handled.
    collected_at: float
    step: bytes  # What collected it.
    upstream: int | None
    failed_runs: int = 0
    event: bytes = b""  # A digest of the event that it was collected for.
    began_at: float | None = None  # Of the attempt that collected it.

    def suits(self, run: Run, job: Job, event: bytes | None) -> bool:
        """Text that another command collected, or for other input, cannot stand in for this run."""
        has_same_input = run.upstream in (None, self.upstream)
        has_same_input &= digest_of(run, event) in (b"", self.event)
        return has_same_input and self.step == step_of(job)


def waiting(carried: dict[str, bytes]) -> Collected | None:
    return msgspec.json.decode(carried[NAME], type=Collected) if NAME in carried else None


def step_of(job: Job) -> bytes:
    return msgspec.json.encode([job.executor, job.fields.get(job.executor), job.params])


def digest_of(run: Run, event: bytes | None) -> bytes:
    """A follow-up is known by its upstream run instead."""
    from hashlib import sha256

    return sha256(event).digest() if event and not run.upstream else b""


def keep(tx: Transaction, run: Run, collected: Collected) -> None:
    tx.jobs.carry(run.job_id, NAME, msgspec.json.encode(collected))


def move_to_file(
    runtime: Runtime, tx: Transaction, run: Run, job: Job, collected: Collected, why: str
) -> None:
    """Gives up on the text, so that the job can go on, and tells its owner where it is."""
    name = f"state/set-aside/{slug(job.name)}-{run.id}.txt"
    write_atomically(runtime.home.root / name, f"{collected.text}\n".encode())
    tx.jobs.carry(run.job_id, NAME, b"")
    text = f"{why}; its collected text is now in {name}"
    for feature in features():
        feature.trouble_began(runtime, tx, Trouble(trouble_key(run), f'"{job.name}"', text, job))


def trouble_key(run: Run) -> str:
    return f"aside {run.job_id}"


def count_failure(runtime: Runtime, tx: Transaction, run: Run, job: Job) -> None:
    if not (collected := waiting(tx.jobs.carried(run.job_id))):
        return
    collected.failed_runs += 1
    keep(tx, run, collected)
    if collected.failed_runs >= MAX_FAILED_RUNS:
        with suppress(OSError):  # Then it stays in the ledger.
            move_to_file(runtime, tx, run, job, collected, "failed three runs on one text")
            tx.jobs.carry(run.job_id, "checkpoint", collected.checkpoint)
