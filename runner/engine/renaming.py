"""Giving a job another name in the ledger, where most of what it has goes by its id."""

from runner.engine.hooks import features
from runner.engine.runtime import Runtime
from runner.ledger.database import Transaction


def rename_job(runtime: Runtime, tx: Transaction, old: str, new: str) -> None:
    tx.jobs.rename(old, new)
    for feature in features():
        feature.job_renamed(runtime, tx, old, new)
