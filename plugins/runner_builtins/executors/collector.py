"""`collector`: a registered Python function, in a process of its own."""

from runner.api import (
    Catalog,
    Command,
    Context,
    Job,
    JobError,
    JobField,
    Problem,
    executor,
    hookimpl,
    trimmed,
)

COLLECTOR = JobField("collector", str, "The collector plugin to call with params.", trimmed)


@executor("collector", forwards_params=True)
def start(ctx: Context) -> Command:
    """Calls a Python collector."""
    return ctx.python(collect)


def collect(ctx: Context) -> object:
    name, collectors = ctx.job.fields["collector"], ctx.plugins.collectors
    if name not in collectors:
        raise JobError(ctx.plugins.unknown("collector", name, collectors), "start_failed")
    return collectors[name].call(ctx, ctx.job.params)


@hookimpl
def runner_check_job(job: Job, plugins: Catalog) -> list[Problem]:
    if job.executor != "collector":
        return []
    name = job.fields["collector"]
    if name not in plugins.collectors:
        return [Problem("collector", plugins.unknown("collector", name, plugins.collectors))]
    return plugins.collectors[name].check(job.params)
