"""Keeps this home's workers from starting the jobs that have a queue."""

from runner.model.decisions import Limit
from runner.model.job import Job
from runner.plugins.hookspecs import hookimpl

NONE_HERE = Limit("remote", 0)


@hookimpl
def runner_limit(job: Job) -> Limit | None:
    return NONE_HERE if job.queue else None
