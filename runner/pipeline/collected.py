"""Collected text that no agent has handled yet. Its collector may never print it again."""

import msgspec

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
    failed_runs: int = 0


def waiting(carried: dict[str, bytes]) -> Collected | None:
    return msgspec.json.decode(carried[NAME], type=Collected) if NAME in carried else None


def keep(runtime: Runtime, run: Run, collected: Collected) -> None:
    """Needs a transaction."""
    runtime.ledger.jobs.carry(run.job_id, NAME, msgspec.json.encode(collected))


def note_failure(runtime: Runtime, run: Run, job: Job, outcome: Outcome) -> str | None:
    """Returns the file that the text was set aside in, if it was. Needs a transaction."""
    jobs = runtime.ledger.jobs
    collected = waiting(jobs.carried(run.job_id))
    # A provider's quota or a spent daily budget is no fault of the text's.
    if not collected or outcome.shared_cause or outcome.status in ("ok", "skipped", "cancelled"):
        return None
    collected.failed_runs += 1
    name = f"state/set-aside/{slug(job.name)}-{run.id}.txt"
    if collected.failed_runs >= MAX_FAILED_RUNS and _written(runtime, name, collected.text):
        jobs.carry(run.job_id, NAME, b"")
        jobs.carry(run.job_id, "checkpoint", collected.checkpoint)
        return name
    keep(runtime, run, collected)
    return None


def _written(runtime: Runtime, name: str, text: str) -> bool:
    try:
        write_atomically(runtime.home.root / name, f"{text}\n".encode())
    except OSError:  # Then it stays in the ledger.
        return False
    return True
