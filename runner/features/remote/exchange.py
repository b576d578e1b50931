"""Talking to the queues. A worker does this, so that a tick never waits for a network.

Each round resends every open order to the dispatch plugin, and records what it answers. No round
depends on the one before, so a crash on either side loses nothing.
"""

import time
from collections.abc import Callable, Mapping

from runner.base.errors import RunnerError, explain
from runner.base.locks import try_lock
from runner.base.times import MINUTE
from runner.engine.claim import skip_for_overlap
from runner.engine.hooks import Trouble, features
from runner.engine.observers import Observers, report_ends
from runner.engine.runtime import Runtime
from runner.features.remote import store
from runner.features.remote.handover import hand_over
from runner.features.remote.orders import Order, Progress
from runner.features.remote.progress import record_progress
from runner.features.remote.ready import ready_to_leave
from runner.features.remote.reasons import QUEUE_TROUBLES, RemoteReason
from runner.features.remote.store import GIVEN_UP
from runner.ledger.database import Transaction
from runner.model.lifecycle import Status
from runner.model.run import Reason, Run
from runner.plugins.transport import Target
from runner.secrets import hide_credentials

_BATCH = 200  # The reports of one batch are held in memory.
_LONGEST_WAIT = 30
# After this many seconds without news the next tick takes over. A backlog is worth a longer stay,
# since at one run a tick it might never drain.
_LINGER, _LINGER_WITH_BACKLOG = 2, 45
_TROUBLE_AFTER = 10 * MINUTE  # A worker that restarts or a database that blinks is no trouble.


class Unreachable(RunnerError):
    pass


def exchange(runtime: Runtime, after_news: Callable[[], object]) -> None:
    """Makes rounds while they bring news. Returns at once if another process is at it."""
    runs, seen = runtime.ledger.runs, None
    # A tick that came during our last round found the lock held, and left its runs to us.
    while seen != runs.ids_given() and (lock := try_lock(runtime.home, "exchange", wait=0)):
        try:
            last_news, had_news = time.monotonic(), False
            while not runtime.stop_signal:
                seen = runs.ids_given()
                if _round(runtime):
                    last_news, had_news = time.monotonic(), True
                    after_news()
                elif (quiet := time.monotonic() - last_news) < _linger(runtime, had_news):
                    time.sleep(min(0.02 + quiet / 4, 1))
                else:
                    break
        finally:
            lock.release()
        if runtime.stop_signal:
            return


def _linger(runtime: Runtime, had_news: bool) -> float:
    runs = runtime.ledger.runs
    moving = [run for run in runs.delegated() if run.reason_code in (None, Reason.HANDED_OVER)]
    if any(len(runs.live(run.job_id)) > 1 for run in moving):
        return _LINGER_WITH_BACKLOG
    return _LINGER if moving and had_news else 0


def _round(runtime: Runtime) -> bool:
    """Returns whether an attempt has left or ended."""
    try:
        has_news, failure = poll_queues(runtime), None
    except Unreachable as error:
        has_news, failure = False, str(error)
    with runtime.ledger.worker_transaction() as tx:
        _check_overlaps(tx, runtime.clock.now())
        ready = ready_to_leave(runtime)
        if failure:  # The runs that have not left stay here, where they are easy to cancel.
            for run in [*tx.runs.delegated(), *ready]:
                reason = f"waiting, as {failure}" if run.status is Status.QUEUED else failure
                tx.runs.set_reason(run.id, RemoteReason.QUEUE_DOWN, reason)
                store.mark_silent(tx, run.id, None)
        else:
            for run in ready:
                has_news |= hand_over(runtime, tx, run, tx.jobs.of_run(run))
        _report_troubles(runtime, tx)
    return has_news


def _check_overlaps(tx: Transaction, now: float) -> None:
    """For the slots that were claimed before we had heard from the queues."""
    for run in tx.runs.waiting_for(RemoteReason.UNHEARD):
        earlier = [each for each in tx.runs.live(run.job_id) if each.id < run.id]
        if verdict := skip_for_overlap(tx.jobs.get(run.job_id).job(), earlier, now):
            tx.runs.drop(run, verdict, now)
        else:
            tx.runs.set_reason(run.id, None, None)


def _report_troubles(runtime: Runtime, tx: Transaction) -> None:
    now, before, troubled = runtime.clock.now(), tx.memory("troubled queues"), {}
    for run in tx.runs.waiting_for(*QUEUE_TROUBLES):
        job = tx.jobs.get(run.job_id).job()
        queue = run.queue or job.queue or ""
        troubled[queue] = before.get(queue, now)
        if now - troubled[queue] >= _TROUBLE_AFTER:
            text = f'holds up "{job.name}": {QUEUE_TROUBLES[run.reason_code or ""]}'
            trouble = Trouble(f"queue {queue}", f'The queue "{queue}"', text, job)
            for feature in features():
                feature.trouble_began(runtime, tx, trouble)
    for queue in before.keys() - troubled:
        for feature in features():
            feature.trouble_ended(runtime, tx, f"queue {queue}", "holds nothing up any more")
    tx.remember("troubled queues", troubled)


def poll_queues(runtime: Runtime) -> bool:
    """Asks how the attempts stand, and returns whether one has ended. Raises Unreachable."""
    # Only one process asks at a time, or an old answer might be recorded after a newer one.
    if not (lock := try_lock(runtime.home, "queues", _LONGEST_WAIT)):
        raise Unreachable("the queues do not answer")
    try:
        ledger, has_ended = runtime.ledger, False
        orders = [Order(key, queue, None, "now") for key, queue in ledger.memory(GIVEN_UP).items()]
        orders += [_order(each, ledger.runs.get(each.run_id)) for each in store.handoffs(ledger)]
        for start in range(0, len(orders) or 1, _BATCH):  # An empty batch tests the connection.
            has_ended |= _record(runtime, _ask(runtime, orders[start : start + _BATCH]))
        return has_ended
    finally:
        lock.release()


def _ask(runtime: Runtime, orders: list[Order]) -> Mapping[str, Progress]:
    secrets = runtime.secrets()
    try:
        target = Target("", runtime.settings, secrets)
        answers = runtime.plugins.hook.runner_dispatch(orders=orders, target=target)
        if answers is None:
            raise RunnerError("no plugin dispatches runs")
    except Exception as error:
        cause = hide_credentials(secrets.redactor.text(explain(error)))
        raise Unreachable(f"the queues cannot be reached: {cause}") from None
    return dict(answers)


def _order(handoff: store.Handoff, run: Run) -> Order:
    assert run.queue
    if not handoff.stop:
        return Order(handoff.key, run.queue, handoff.errand)
    # As on this host, only `cancel` ends a run that has started.
    stop_now = handoff.stop == Reason.CANCELLED
    return Order(handoff.key, run.queue, handoff.errand, "now" if stop_now else "if_waiting")


def _record(runtime: Runtime, answers: Mapping[str, Progress]) -> bool:
    ledger = runtime.ledger
    with ledger.worker_transaction() as tx:
        untold = {key: queue for key, queue in tx.memory(GIVEN_UP).items() if key not in answers}
        tx.remember(GIVEN_UP, untold)
        # They are read anew, since a person may have stopped one meanwhile.
        answered = [each for each in store.handoffs(tx) if each.key in answers]
        before = [tx.runs.get(each.run_id) for each in answered]
        for handoff in answered:
            record_progress(runtime, tx, handoff, answers[handoff.key])
    has_ended = False
    for handoff, run in zip(answered, before, strict=True):
        is_back = not ledger.runs.get(run.id).is_delegated
        has_ended |= is_back
        if answers[handoff.key].host and (is_back or run.status is Status.QUEUED):
            observers = Observers(runtime, run, ledger.jobs.get(run.job_id).job())
            if run.status is Status.QUEUED:
                observers.started()
            if is_back:
                observers.finished()
    report_ends(runtime)
    return has_ended
