"""Runs that plugins start: from a tick, or as the follow-up of another run."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain

import msgspec

from runner import idle
from runner.base.files import timestamp_resolution
from runner.base.log import logger
from runner.engine.hooks import features
from runner.engine.runtime import Runtime
from runner.ledger.database import Transaction
from runner.ledger.jobs import JobState
from runner.model.decisions import Event, Wake
from runner.model.job import Job
from runner.model.run import Outcome, Run
from runner.plugins.boundary import failure_of, handling_failures
from runner.plugins.catalog import Plugin

FOLLOW_UPS = "follow-ups"
# While this is remembered, the ledger may lack keys, and a trigger must offer all that it has.
DOUBTED_EVENTS = "events that may have run"


class Poll(msgspec.Struct):
    events: list[Event] = []
    wake_at: float | None = None
    watched: bytes = idle.watch([])
    failures: list[str] = []


def poll_triggers(runtime: Runtime) -> Poll:
    """Plugins may look at the outside world here, so no transaction is open."""
    poll, hook = Poll(), runtime.plugins.hook.runner_tick
    began, home, now = time.time_ns(), runtime.home, runtime.clock.now()
    answers = [each for feature in features() for each in feature.poll(runtime)]
    if hook.get_hookimpls():
        jobs, settings = [row.job() for row in runtime.ledger.jobs.active()], runtime.settings
        with handling_failures(lambda *fault: poll.failures.append(_in_words(runtime, *fault))):
            answers += chain(*hook(jobs=jobs, home=home.root, settings=settings, now=now))

    poll.events = [each for each in answers if isinstance(each, Event)]
    wakes = [each for each in answers if isinstance(each, Wake)]
    paths = sorted({_absolute(runtime, each.path) for each in wakes if each.path})
    poll.watched = idle.watch(paths)
    times = [each.at for each in wakes if each.at is not None]
    if poll.failures or any(_may_have_changed(path, began) for path in paths):
        times.append(now)
    poll.wake_at = min(times, default=None)
    return poll


def _absolute(runtime: Runtime, path: str | os.PathLike[str]) -> bytes:
    """A trigger may name thousands of files, and a Path for each would double the cost."""
    return os.fsencode(path if os.path.isabs(path) else runtime.home.resolve(os.fspath(path)))


def _may_have_changed(path: bytes, since: int) -> bool:
    """Then the plugin may have looked at the path before the change, and must look again."""
    identity = idle.identity(path)
    return bool(identity and identity[-1] + timestamp_resolution(identity[-1]) >= since)


def record_poll(runtime: Runtime, tx: Transaction, poll: Poll) -> list[int]:
    """Returns the ids of the new entries."""
    tx.put("wake_at", poll.wake_at)
    tx.put("watched", poll.watched)
    entered = _enter(runtime, tx, poll.events, None)
    for feature in features():
        feature.events_entered(runtime, tx, entered, all_asked=not poll.failures)
    return entered


def enter_follow_ups(
    runtime: Runtime, tx: Transaction, run: Run, job: Job, outcome: Outcome
) -> list[int]:
    """Returns the ids of the new entries, which get the slot of `run`."""
    name = tx.jobs.get(run.job_id).name  # The job may have been renamed while it ran.
    memory = tx.memory(FOLLOW_UPS)

    def find_job(name: str) -> Job | None:
        return row.job() if (row := tx.jobs.named(name)) and row.spec else None

    with handling_failures(lambda *failure: logger().error("%s", _in_words(runtime, *failure))):
        answers = runtime.plugins.hook.runner_follow_up(
            job=msgspec.structs.replace(job, name=name),
            run_id=run.id,
            status=str(outcome.status),
            output=outcome.output,
            settings=runtime.settings,
            reason=outcome.reason,
            reason_code=outcome.code,
            find_job=find_job,
            memory=memory,
        )
    events = list(chain(*answers))
    with suppress(TypeError, ValueError):  # A plugin has put in what JSON cannot hold.
        tx.remember(FOLLOW_UPS, memory)
    return _enter(runtime, tx, events, run)


def _enter(
    runtime: Runtime, tx: Transaction, events: Iterable[Event], upstream: Run | None
) -> list[int]:
    entered = []
    for event in events:
        row = tx.jobs.named(event.job)
        # A follow-up is offered only once, so it waits for a job that is invalid for a while.
        may_wait = row and upstream and row.spec and row.state == JobState.INVALID
        if row and (row.state == JobState.ACTIVE or may_wait):
            entered.append(tx.runs.enter_event(row.id, event, runtime.clock.now(), upstream))
    return [run_id for run_id in entered if run_id]


def _in_words(runtime: Runtime, plugin: Plugin, error: BaseException) -> str:
    return runtime.secrets().redactor.text(failure_of(plugin, error))
