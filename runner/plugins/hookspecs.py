"""The hooks that a plugin may implement, marked with `@hookimpl`, in the order of a run's life."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import pluggy

from runner.model.decisions import Event, Hold, Limit, Skip, Wake
from runner.model.job import Job
from runner.model.problem import Finding, Problem
from runner.model.settings import Settings
from runner.plugins.catalog import Catalog, Extension
from runner.plugins.context import Command, Context, RunEvent
from runner.plugins.transport import Target

PROJECT = "tickrunner"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)

# Runs a command in the job's environment and under its timeout. Returns why it failed, or None.
Check = Callable[[Command], str | None]


@hookspec
def runner_register() -> Iterable[Extension]:
    """Offer executors, collectors, deliveries and the other extensions.

    Those at the top level of a plugin's module are registered without this hook.
    """
    raise NotImplementedError


@hookspec
def runner_check_job(job: Job, plugins: Catalog, settings: Settings) -> Iterable[Problem]:
    """Report mistakes in a job. Called only when the registry or a plugin has changed."""
    raise NotImplementedError


@hookspec
def runner_limit(job: Job, settings: Settings) -> Limit | None:
    """Limit how many jobs like this one run at once. Called when `runner_check_job` is."""


@hookspec
def runner_tick(
    jobs: list[Job], home: Path, settings: Settings, now: float
) -> Iterable[Event | Wake]:
    """Start runs, and say when to be asked again. An idle tick does not call this."""
    raise NotImplementedError


@hookspec(firstresult=True)
def runner_admit(ctx: Context, check: Check) -> Skip | Hold | None:
    """Decide whether an attempt goes on. None lets it."""


@hookspec
def runner_verify(ctx: Context, output: str, check: Check) -> None:
    """Raise JobError if the work was not done. `output` is empty for a silent run."""


@hookspec(firstresult=True)
def runner_release(ctx: Context, output: str) -> Skip | Hold | None:
    """Decide whether real output is saved, sent and passed on. None lets it."""


@hookspec
def runner_follow_up(
    job: Job,
    run_id: int,
    status: str,
    output: str,
    settings: Settings,
    reason: str | None,
    reason_code: str | None,
    find_job: Callable[[str], Job | None],
    memory: dict[str, Any],
) -> Iterable[Event]:
    """Start runs in the transaction that ends another. It holds the ledger, so be quick."""
    raise NotImplementedError


@hookspec
def runner_observes(job: Job, home: Path) -> bool:
    """False spares a job's runs the thread for this plugin's two hooks below. Must be quick."""
    raise NotImplementedError


@hookspec
def runner_run_started(event: RunEvent) -> None:
    """Observe a run's first attempt, from a thread that no job waits for."""


@hookspec
def runner_run_finished(event: RunEvent) -> None:
    """Observe the end of a run that had started, likewise. Not called if its worker died."""


@hookspec
def runner_explain(job: Job, run: dict[str, Any] | None, home: Path) -> Iterable[str]:
    """Add sentences to `why`. `run` is the entry that it is about, as in `history --json`."""
    raise NotImplementedError


@hookspec
def runner_status(
    jobs: list[Job], home: Path, settings: Settings, now: float, checkpoint: Callable[[str], bytes]
) -> Iterable[Finding]:
    """Add lines to `status`. A warning or an error makes it exit 1."""
    raise NotImplementedError


@hookspec
def runner_diagnose(target: Target, jobs: list[Job]) -> Iterable[Finding]:
    """Add lines to `doctor`. `target` has no address; it is the way to `.env` and to HTTP."""
    raise NotImplementedError


@hookspec
def runner_diagnose_jobs(contexts: list[Context]) -> Iterable[Finding]:
    """Likewise, with a Context for each active job that runs on this host."""
    raise NotImplementedError


# Only features call the next three. They are declared here so that a plugin which implements one
# still loads when that feature's folder has been deleted.


@hookspec
def runner_prompt(ctx: Context) -> Iterable[str]:
    """Add sections to a model's instructions."""
    raise NotImplementedError


@hookspec
def runner_audit(job: Any) -> Iterable[Any]:
    """Add each Remark about a Subject to `audit`."""
    raise NotImplementedError


@hookspec(firstresult=True)
def runner_dispatch(orders: list[Any], target: Target) -> Mapping[str, Any]:
    """Get each Order to a Host, and return a Progress for each key.

    An order comes again and again until its end is recorded. Raise if the queues are out of reach.
    """
    raise NotImplementedError


# What the boundary accepts as each hook's answer. A list means any number of them.
ANSWERS: dict[str, Any] = {
    "runner_register": [Extension],
    "runner_check_job": [Problem],
    "runner_limit": Limit,
    "runner_tick": [Event | Wake],
    "runner_admit": Skip | Hold,
    "runner_verify": type(None),
    "runner_release": Skip | Hold,
    "runner_follow_up": [Event],
    "runner_explain": [str],
    "runner_status": [Finding],
    "runner_diagnose": [Finding],
    "runner_diagnose_jobs": [Finding],
}
