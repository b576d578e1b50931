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
    name, collectors = ctx.job.fields["collector"], ctx.plugins.offered("collector")
    if name not in collectors:
        raise JobError(ctx.plugins.unknown("collector", name, collectors), "start_failed")
    return ctx.python(collect, name)


def collect(ctx: Context) -> object:
    if failed := ctx.plugins.failed:  # It may load under the tick's environment and not the job's.
        raise JobError(f"{failed[0].source} failed to load: {failed[0].error}", "start_failed")
    return ctx.plugins.offered("collector")[ctx.job.fields["collector"]].call(ctx, ctx.job.params)


@hookimpl
def runner_check_job(job: Job, plugins: Catalog) -> list[Problem]:
    if job.executor != "collector":
        return []
    name, collectors = job.fields["collector"], plugins.offered("collector")
    if name not in collectors:
        if job.queue:  # Its host may have it, and checks it there.
            return []
        return [Problem("collector", plugins.unknown("collector", name, collectors))]
    return list(collectors[name].check(job.params))
