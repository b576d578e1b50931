"""Talking to the queues, in a worker: a tick never waits for a network.

Each round tells the dispatch plugin of every attempt that is abroad, and records what it answers.
No round depends on the one before, so the process may die at any point.
"""

import time
from collections.abc import Callable, Mapping

from runner.alerts import events
from runner.claim import judge_overlaps
from runner.errors import RunnerError, explain
from runner.ledger.handoffs import Handoff
from runner.ledger.runs import Run
from runner.locks import try_lock
from runner.plugins.transport import Target
from runner.remote.handover import hand_over
from runner.remote.orders import Order, Progress
from runner.remote.progress import GIVEN_UP, follow
from runner.running.observers import Observers
from runner.runtime import Runtime
from runner.secrets import hide_credentials

_BATCH = 200  # The reports of one are held in memory.
_LONGEST_WAIT = 30
# Seconds without news, after which the next tick takes over. Runs that wait behind one abroad are
# worth staying for: at one a tick, a backlog might never drain.
_PATIENCE, _PATIENCE_WITH_BACKLOG = 2, 45


class Unreachable(RunnerError):
    pass


def exchange(runtime: Runtime, after_news: Callable[[], object]) -> None:
    """Makes rounds while they bring news. Returns at once if another process is at it."""
    runs, seen = runtime.ledger.runs, None
    # A tick that came during our last round found the lock held, and left its runs to us.
    while seen != runs.newest_id() and (lock := try_lock(runtime.home, "exchange", wait=0)):
        try:
            last_news, had_news = time.monotonic(), False
            while not runtime.stop_signal:
                seen = runs.newest_id()
                if _round(runtime):
                    last_news, had_news = time.monotonic(), True
                    after_news()
                elif (quiet := time.monotonic() - last_news) < _patience(runtime, had_news):
                    time.sleep(min(0.02 + quiet / 4, 1))
                else:
                    break
        finally:
            lock.release()
        if runtime.stop_signal:
            return


def _patience(runtime: Runtime, had_news: bool) -> float:
    runs = runtime.ledger.runs
    moving = [run for run in runs.abroad() if run.reason_code in (None, "handed_over")]
    if any(len(runs.live(run.job_id)) > 1 for run in moving):
        return _PATIENCE_WITH_BACKLOG
    return _PATIENCE if moving and had_news else 0


def _round(runtime: Runtime) -> bool:
    """Returns whether an attempt has left or ended."""
    ledger = runtime.ledger
    try:
        has_news, failure = hear(runtime), None
    except Unreachable as error:
        has_news, failure = False, str(error)
    with ledger.turn():
        judge_overlaps(ledger, runtime.clock.now())
        ready = ledger.runs.ready(runtime.clock.now(), "remote")
        if failure:  # Those that have not left stay here, where they are easy to cancel.
            for run in [*ledger.runs.abroad(), *ready]:
                reason = f"waiting, as {failure}" if run.status == "queued" else failure
                ledger.runs.note(run.id, "queue_down", reason)
                ledger.handoffs.note_silence(run.id, None)
        else:
            for run in ready:
                has_news |= hand_over(runtime, run, ledger.jobs.get(run.job_id).job())
        events.queues_heard(runtime)
    return has_news


def hear(runtime: Runtime) -> bool:
    """Asks how the attempts stand, and returns whether one has ended. Raises Unreachable."""
    # One at a time, or an old answer might be recorded after a newer one.
    if not (lock := try_lock(runtime.home, "queues", _LONGEST_WAIT)):
        raise Unreachable("the queues do not answer")
    try:
        ledger, has_ended = runtime.ledger, False
        given_up = ledger.memory(GIVEN_UP)
        orders = [Order(key, queue, None, "now") for key, queue in given_up.items()]
        orders += [_order(each, ledger.runs.get(each.run_id)) for each in ledger.handoffs.all()]
        for start in range(0, len(orders) or 1, _BATCH):  # An empty one tests the connection.
            has_ended |= _record(runtime, _ask(runtime, orders[start : start + _BATCH]))
        return has_ended
    finally:
        lock.release()


def _ask(runtime: Runtime, orders: list[Order]) -> Mapping[str, Progress]:
    secrets = runtime.secrets()
    try:
        target = Target("", runtime.settings, secrets)
        answers = runtime.plugins.manager.hook.runner_dispatch(orders=orders, target=target)
        if answers is None:
            raise RunnerError("no plugin dispatches runs")
    except Exception as error:
        cause = hide_credentials(secrets.redactor.text(explain(error)))
        raise Unreachable(f"the queues cannot be reached: {cause}") from None
    return dict(answers)


def _order(handoff: Handoff, run: Run) -> Order:
    assert run.queue
    if not handoff.stop:
        return Order(handoff.key, run.queue, handoff.errand)
    # As here, only `cancel` ends a run that has started.
    stop_now = handoff.stop == "cancelled"
    return Order(handoff.key, run.queue, handoff.errand, "now" if stop_now else "if_waiting")


def _record(runtime: Runtime, answers: Mapping[str, Progress]) -> bool:
    ledger = runtime.ledger
    with ledger.turn():
        untold = {
            key: queue for key, queue in ledger.memory(GIVEN_UP).items() if key not in answers
        }
        ledger.remember(GIVEN_UP, untold)
        # Read anew: a person may have stopped one meanwhile.
        heard = [each for each in ledger.handoffs.all() if each.key in answers]
        before = [ledger.runs.get(each.run_id) for each in heard]
        for handoff in heard:
            follow(runtime, handoff, answers[handoff.key])
    has_ended = False
    for handoff, run in zip(heard, before, strict=True):
        progress = answers[handoff.key]
        is_back = not ledger.runs.get(run.id).is_abroad
        has_ended |= is_back
        if progress.host and (is_back or run.status == "queued"):
            job = ledger.jobs.get(run.job_id).job()
            observers = Observers(runtime, run, job, handoff.rehearsal)
            if run.status == "queued":
                observers.started()
            if is_back:
                observers.finished()
    return has_ended
