"""Asking the plugins about a job that has been read."""

from runner.base.errors import explain
from runner.model.decisions import Limit
from runner.model.job import Job
from runner.model.problem import Problem
from runner.model.settings import Settings
from runner.plugins.boundary import failure_of, handling_failures
from runner.plugins.catalog import Catalog, Plugin
from runner.plugins.extensions import Executor


def check_job(job: Job, settings: Settings, plugins: Catalog) -> tuple[list[Problem], list[Limit]]:
    """A plugin that fails here makes the job invalid only if the job uses that plugin."""
    problems = _check_params(job, plugins)

    def on_failure(plugin: Plugin, error: BaseException) -> None:
        is_used = plugin.is_used_by(job)
        problems.append(Problem(None, failure_of(plugin, error), "error" if is_used else "warning"))

    with handling_failures(on_failure):
        for found in plugins.hook.runner_check_job(job=job, plugins=plugins, settings=settings):
            problems += found
        return problems, plugins.hook.runner_limit(job=job, settings=settings)


def _check_params(job: Job, plugins: Catalog) -> list[Problem]:
    executor = plugins.of(Executor).get(job.executor)
    try:
        return executor.check(job.params) if executor and not executor.takes_any_params else []
    except Exception as error:  # Its annotations are the plugin's code.
        return [Problem(None, f"a plugin failed while checking this job: {explain(error)}")]
