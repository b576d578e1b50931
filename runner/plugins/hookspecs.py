"""The hooks that a plugin may implement, marked with `@hookimpl`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from runner.migration.subject import Remark, Subject
    from runner.plugins.catalog import Catalog, Extension
    from runner.plugins.context import Context
    from runner.plugins.extensions import Finding, RunEvent
    from runner.plugins.transport import Target
    from runner.registry.model import Job, Problem, Settings
    from runner.remote.orders import Order, Progress

PROJECT = "tickrunner"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def runner_register() -> Iterable["Extension"]:
    """Offer executors, collectors, deliveries and the other extensions.

    Those at the top level of a plugin's module are registered without this hook.
    """
    raise NotImplementedError


@hookspec
def runner_check_job(job: "Job", plugins: "Catalog", settings: "Settings") -> Iterable["Problem"]:
    """Report mistakes in a job. Called only when the registry or a plugin has changed."""
    raise NotImplementedError


@hookspec
def runner_prompt(ctx: "Context") -> Iterable[str]:
    """Add sections to an agent's instructions."""
    raise NotImplementedError


@hookspec
def runner_observes(job: "Job", home: Path) -> bool:
    """False spares a job's runs the thread for this plugin's two hooks below. Must be quick."""
    raise NotImplementedError


@hookspec
def runner_run_started(event: "RunEvent") -> None:
    """Observe a run's first attempt, from a thread that no job waits for."""


@hookspec
def runner_run_finished(event: "RunEvent") -> None:
    """Observe a run's last attempt, likewise. Not called if its worker died."""


@hookspec
def runner_diagnose(target: "Target", jobs: list["Job"]) -> Iterable["Finding"]:
    """Add lines to `doctor`. `target` has no address; it is the way to `.env` and to HTTP."""
    raise NotImplementedError


@hookspec
def runner_audit(job: "Subject") -> Iterable["Remark"]:
    """Add findings about a job to `audit`."""
    raise NotImplementedError


@hookspec(firstresult=True)
def runner_dispatch(orders: list["Order"], target: "Target") -> Mapping[str, "Progress"]:
    """Get the attempts of jobs that have a `queue` to a `Host`, and say how each key stands.

    An order comes again and again until its end is recorded. Raise if the queues are out of reach.
    """
    raise NotImplementedError
