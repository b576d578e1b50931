"""Telling plugins that a run has started or ended, without making any job wait for them."""

import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from threading import Thread
from typing import Any

from runner.errors import explain
from runner.ledger.history import entry_of
from runner.ledger.runs import Run
from runner.plugins.extensions import RunEvent
from runner.registry.model import Job
from runner.runtime import Runtime


class Observers:
    """One attempt's observers."""

    def __init__(self, runtime: Runtime, run: Run, job: Job, rehearsal: bool) -> None:
        self._runtime = runtime
        self._hooks = runtime.plugins.manager.hook
        self._run = run
        self._job = job
        self._rehearsal = rehearsal
        self._last_thread: Thread | None = None

    def started(self) -> None:
        if self._run.attempt == 1:
            self._tell(self._hooks.runner_run_started)

    def finished(self) -> None:
        if self._runtime.ledger.runs.get(self._run.id).status != "queued":
            self._tell(self._hooks.runner_run_finished)

    def _tell(self, hook: Any) -> None:
        runtime = self._runtime
        # One by one instead of through pluggy, so that a plugin's failure stops no other.
        functions = [each.function for each in hook.get_hookimpls() if self._cares(each.plugin)]
        if functions and not self._rehearsal and (entry := entry_of(runtime.ledger, self._run.id)):
            event = RunEvent(self._job, entry, runtime.home, runtime.settings)
            work = partial(_call_each, functions, event, self._last_thread)
            self._last_thread = runtime.in_background(work)

    def _cares(self, plugin: object) -> bool:
        offered = {"job": self._job, "home": self._runtime.home.root}
        for each in self._hooks.runner_observes.get_hookimpls():
            if each.plugin is plugin:
                with suppress(Exception):  # No plugin's mistake may cost a run.
                    return bool(each.function(*map(offered.get, each.argnames)))
        return True


def _call_each(
    calls: Sequence[Callable[..., object]], event: RunEvent, earlier: Thread | None
) -> None:
    if earlier:
        earlier.join()  # An end must not overtake its start.
    for call in calls:
        try:
            call(event)
        except Exception as error:
            words = event.redact(explain(error))
            print(time.strftime("%FT%T%z"), f'"{event.job.name}": {words}', file=sys.stderr)
