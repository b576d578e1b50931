"""Events whose run has failed. Unlike a slot, no later run makes up for one."""

from typing import Any

import msgspec

from runner.engine.hooks import Trouble, features
from runner.engine.runtime import Runtime
from runner.ledger.connection import Reader
from runner.ledger.database import Transaction
from runner.model.job import Job
from runner.model.lifecycle import FAILURES
from runner.model.run import Outcome, Run

KINDS = ("trigger", "file", "webhook")
_FAILED = "failed events"  # For each job's id and each event, its last run.
_MOST_KEPT, _MOST_NAMED = 1000, 5


def failed_runs(ledger: Reader) -> dict[int, list[int]]:
    """By the job's id."""
    return {int(job): sorted(runs.values()) for job, runs in ledger.memory(_FAILED).items()}


def in_words(run_ids: list[int]) -> str:
    listed = ", ".join(map(str, run_ids[:_MOST_NAMED])) + ", …" * (len(run_ids) > _MOST_NAMED)
    events = "an event" if len(run_ids) == 1 else f"{len(run_ids):,} events"
    return f"has {events} whose run failed ({listed}); see `runner retry --help`"


def note_end(runtime: Runtime, tx: Transaction, run: Run, job: Job, outcome: Outcome) -> None:
    event = msgspec.json.decode(tx.runs.payload(run.id) or b"{}")
    if event.get("kind") not in KINDS:
        return
    failed = tx.memory(_FAILED).get(str(run.job_id), {})
    if outcome.status in FAILURES:
        failed[_identity(event)] = run.id
    elif outcome.shows_success:
        failed.pop(_identity(event), None)
    _save(runtime, tx, run.job_id, dict(list(failed.items())[-_MOST_KEPT:]))
    # While the job fails, its own alert stands. Its recovery must not sound like an all-clear.
    if failed and outcome.shows_success:
        trouble = Trouble(_key(run.job_id), f'"{job.name}"', in_words(sorted(failed.values())), job)
        for feature in features():
            feature.trouble_began(runtime, tx, trouble)


def dismiss(runtime: Runtime, tx: Transaction, run: Run) -> None:
    failed = tx.memory(_FAILED).get(str(run.job_id), {})
    _save(runtime, tx, run.job_id, {key: each for key, each in failed.items() if each != run.id})


def forget_pruned(tx: Transaction) -> None:
    kept = {
        job: {key: run_id for key, run_id in failed.items() if tx.runs.exists(run_id)}
        for job, failed in tx.memory(_FAILED).items()
    }
    tx.remember(_FAILED, {job: failed for job, failed in kept.items() if failed})


def _save(runtime: Runtime, tx: Transaction, job_id: int, failed: dict[str, int]) -> None:
    before = tx.memory(_FAILED)
    tx.remember(_FAILED, {k: each for k, each in (before | {str(job_id): failed}).items() if each})
    for feature in features() if str(job_id) in before and not failed else ():
        feature.trouble_ended(runtime, tx, _key(job_id), None)


def _identity(event: dict[str, Any]) -> str:
    """A mended file has a new key, and makes up for the old one."""
    key = event["key"].rpartition("@")[0] if event["kind"] == "file" else ""
    return f"{event['kind']} {key or event['key']}"


def _key(job_id: int) -> str:
    return f"failed events {job_id}"
