"""Watching files from the tick, and noting the events that fail."""

import os
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from runner.base.deadline import Overdue, in_thread
from runner.base.errors import RunnerError, explain
from runner.base.times import DAY
from runner.engine.attempt import Attempt, AttemptEnded
from runner.engine.hooks import EngineHooks, Trouble, features
from runner.engine.runtime import Runtime
from runner.engine.triggers import DOUBTED_EVENTS
from runner.features.events import failures, store
from runner.features.events.plugin import patterns_of
from runner.ledger.database import Transaction
from runner.ledger.jobs import JobRow, JobState
from runner.model.decisions import Event, Wake
from runner.model.job import Job
from runner.model.lifecycle import Status
from runner.model.run import Outcome, Run, Trigger

if TYPE_CHECKING:
    from runner.registry.validate import Registry

KIND, FILE_CHANGED = "file", "file_changed"
FAULTS = "file triggers at fault"
_WATCHERS, _CHANGING = "jobs with file triggers", "unsettled files"
_SECONDS = 10


class FileTriggers(EngineHooks):
    def registry_adopted(self, runtime: Runtime, tx: Transaction, registry: "Registry") -> None:
        tx.remember(_WATCHERS, dict.fromkeys(job.name for job in registry.jobs if patterns_of(job)))

    def job_renamed(self, runtime: Runtime, tx: Transaction, old: str, new: str) -> None:
        """A fault is told anew under the new name, and must not pass for mended under the old."""
        tx.remember(FAULTS, {job: it for job, it in tx.memory(FAULTS).items() if job != old})
        for feature in features():
            feature.trouble_ended(runtime, tx, f"files {old}", None)

    def poll(self, runtime: Runtime) -> Iterator[Event | Wake]:
        ledger, changing, faults = runtime.ledger, dict[str, Any](), dict[str, str]()
        before, wants_all = ledger.memory(_CHANGING), bool(ledger.memory(DOUBTED_EVENTS))
        for row in filter(None, map(ledger.jobs.named, ledger.memory(_WATCHERS))):
            if row.state == JobState.ACTIVE:
                watch = _Watch(runtime, row, None if wants_all else before.get(row.name, {}))
                yield from watch.look()
                changing |= {row.name: watch.changing} if watch.changing else {}
                faults |= {row.name: watch.fault} if watch.fault else {}
        if changing or faults:
            yield Wake(at=runtime.clock.now())
        if changing != before or faults != ledger.memory(FAULTS):
            with ledger.transaction() as tx:
                tx.remember(_CHANGING, changing)
                _report(runtime, tx, faults)

    def prepare(self, attempt: Attempt) -> None:
        event, job = attempt.context.event, attempt.job
        if not (event and event["kind"] == KIND and isinstance(data := event["data"], dict)):
            return
        path = os.fsdecode(bytes.fromhex(data["bytes"])) if "bytes" in data else data.get("path")
        attempt.context.env["RUNNER_EVENT_PATH"] = str(path)
        if patterns_of(job) and attempt.run.attempt == 1 and not attempt.is_admitted:
            from runner.features.events.files import key_now

            if (key := key_now(attempt.runtime.home, str(path))) != event["key"]:
                news = "has changed since, and will get another run" if key else "is gone"
                raise AttemptEnded(Outcome(Status.SKIPPED, FILE_CHANGED, f"its file {news}"))


class FailedEvents(EngineHooks):
    def run_ended(
        self, runtime: Runtime, tx: Transaction, run: Run, job: Job, outcome: Outcome
    ) -> None:
        if run.trigger != Trigger.SCHEDULE and not run.upstream:
            failures.note_end(runtime, tx, run, job, outcome)

    def prune(self, tx: Transaction, now: float) -> None:
        failures.forget_pruned(tx)


class _Watch:
    """One job's files at one tick. `before` has the states of those that were new at the last.

    Without it, every file is offered at once.
    """

    def __init__(self, runtime: Runtime, row: JobRow, before: dict[str, str] | None) -> None:
        self._runtime, self._row, self._before = runtime, row, before
        self.changing: dict[str, str] = {}
        self.fault = ""

    def look(self) -> Iterator[Event | Wake]:
        from runner.features.events.files import matching_files
        from runner.features.events.intake import MAX_WAITING

        runtime, row = self._runtime, self._row
        known = store.known_keys(runtime.ledger, row.id, KIND)
        room = MAX_WAITING - store.waiting(runtime.ledger, row.id)[0]
        yesterday = runtime.clock.now() - DAY
        for pattern in patterns_of(row.job()):
            try:
                files, folders = in_thread(_SECONDS, partial(matching_files, runtime.home, pattern))
            except (OSError, RunnerError, Overdue) as error:
                late = isinstance(error, Overdue) and f"the search took over {_SECONDS}s"
                self.fault = f"cannot watch {pattern}: {late or explain(error)}"
                continue
            yield from (Wake(path=path) for path in (*folders, *(file.path for file in files)))
            for file in files:
                before = self._before
                is_ready = before is None or (before.get(file.key) == file.state and room > 0)
                if file.key not in known and not is_ready:
                    self.changing[file.key] = file.state
                # A key that is offered now and then is not forgotten.
                elif known.get(file.key, 0) < yesterday:
                    room -= file.key not in known
                    yield Event(row.name, KIND, file.key, file.as_data())


def _report(runtime: Runtime, tx: Transaction, faults: dict[str, str]) -> None:
    reported = tx.memory(FAULTS)
    for feature in features():
        for name in faults.keys() - reported:
            job = row.job() if (row := tx.jobs.named(name)) else None
            trouble = Trouble(f"files {name}", f'"{name}"', faults[name], job)
            feature.trouble_began(runtime, tx, trouble)
        for name in reported - faults.keys():
            feature.trouble_ended(runtime, tx, f"files {name}", "watches its files again")
    tx.remember(FAULTS, faults)
