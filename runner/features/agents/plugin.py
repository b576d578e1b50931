"""`max_parallel_agents`, on the same hook that any plugin has."""

from runner.model.decisions import Limit
from runner.model.job import Job
from runner.model.settings import Settings
from runner.plugins.hookspecs import hookimpl


@hookimpl
def runner_limit(job: Job, settings: Settings) -> Limit | None:
    return Limit("agent", settings.max_parallel_agents) if job.agent else None
