"""Telling plugins that a run has started or ended, without making any job wait for them."""

from collections.abc import Callable
from functools import cached_property, partial
from threading import Thread

from runner.base.errors import explain
from runner.base.log import logger
from runner.engine.history import entry_of
from runner.engine.runtime import Runtime
from runner.ledger.database import Transaction
from runner.model.job import Job
from runner.model.lifecycle import LIVE
from runner.model.run import Run
from runner.plugins.boundary import handling_failures
from runner.plugins.context import RunEvent

_UNREPORTED = "unreported ends"


class Observers:
    """One attempt's observers."""

    def __init__(self, runtime: Runtime, run: Run, job: Job) -> None:
        self._runtime = runtime
        self._plugins = runtime.plugins
        self._run = run
        self._job = job
        self._last_thread: Thread | None = None

    def started(self) -> None:
        if self._run.attempt == 1:
            self._tell("runner_run_started")

    def finished(self) -> None:
        self._tell("runner_run_finished", only_if_ended=True)

    def _tell(self, name: str, *, only_if_ended: bool = False) -> None:
        if not _is_observed(self._run):
            return
        runtime, manager = self._runtime, self._plugins.manager
        observers = {each.plugin for each in getattr(manager.hook, name).get_hookimpls()}
        uninterested = self._uninterested
        entry = entry_of(runtime.ledger, self._run.id) if observers - uninterested else None
        if entry and not (only_if_ended and entry["status"] in LIVE):
            hook = manager.subset_hook_caller(name, remove_plugins=uninterested)
            event = RunEvent(self._job, entry, runtime.home, runtime.settings)
            work = partial(_call, hook, event, self._last_thread)
            self._last_thread = runtime.in_background(work)

    @cached_property
    def _uninterested(self) -> set[object]:
        """Each plugin answers for itself, so they are asked one by one. A failure means yes."""
        offered = {"job": self._job, "home": self._runtime.home.root}
        failed, declined = set(), set()
        for each in self._plugins.hook.runner_observes.get_hookimpls():
            with handling_failures(lambda *_, asked=each: failed.add(asked.plugin)):
                if not each.function(*map(offered.get, each.argnames)):
                    declined.add(each.plugin)
        return declined - failed


def _is_observed(run: Run) -> bool:
    """A monitor would take the success of an old slot for a sign of life."""
    return not (run.record_only or run.is_past)


def _call(hook: Callable[..., object], event: RunEvent, earlier: Thread | None) -> None:
    def log(_: object, error: BaseException) -> None:
        logger().error('"%s": %s', event.job.name, event.redact(explain(error)))

    if earlier:
        earlier.join()  # An end must not overtake its start.
    with handling_failures(log):
        hook(event=event)


def report_end_later(tx: Transaction, run: Run) -> None:
    """For a run that ends outside a worker. A tick may not wait for an observer's network."""
    if run.attempt and _is_observed(run):
        tx.remember(_UNREPORTED, tx.memory(_UNREPORTED) | {str(run.id): None})


def has_unreported_ends(runtime: Runtime) -> bool:
    return bool(runtime.ledger.memory(_UNREPORTED))


def report_ends(runtime: Runtime) -> None:
    if not has_unreported_ends(runtime):
        return
    with runtime.ledger.transaction() as tx:
        kept = (run_id for run_id in map(int, tx.memory(_UNREPORTED)) if tx.runs.exists(run_id))
        runs = list(map(tx.runs.get, kept))
        tx.remember(_UNREPORTED, {})
    for run in runs:
        Observers(runtime, run, runtime.ledger.jobs.get(run.job_id).job()).finished()
