"""A worker takes queued runs, oldest first, until none may start, and then ends.

Everything that finishes a run is imported before any job starts, so that an upgrade in the
meantime cannot pull it away.
"""

import sys

import msgspec

from runner import idle
from runner.base import deadline
from runner.base.disk import full_disk
from runner.base.errors import EXPECTED, explain
from runner.base.home import Home
from runner.base.locks import QuickLock, try_job_lock
from runner.base.log import logger
from runner.base.times import Clock
from runner.engine.attempt import Attempt
from runner.engine.finish import run_to_completion, try_recording
from runner.engine.hooks import features
from runner.engine.observers import report_ends
from runner.engine.outbox.pool import SenderPool, queue_feature_messages
from runner.engine.pool import WorkerPool
from runner.engine.queue import declare_idle, startable, workers_needed
from runner.engine.runtime import Runtime
from runner.engine.troubles import has_unreported_faults, report_plugin_faults
from runner.engine.watchdog import watched
from runner.model.run import Reason
from runner.plugins.extensions import Executor, Wrapper

# A job's last worker may not have let go of its lock yet, so a few more runs are considered.
_SPARE = 4


def warm_up(runtime: Runtime) -> None:
    """Loads before the fork what every worker would otherwise load for its first run."""
    runtime.plugins.of(Executor)
    runtime.plugins.of(Wrapper)
    runtime.secrets().redactor.text("")


def work(runtime: Runtime, pool: WorkerPool) -> None:
    def report(error: BaseException) -> None:
        logger().error(
            "%s", explain(error), exc_info=None if isinstance(error, EXPECTED) else error
        )
        pool.report(f"a worker failed: {explain(error)}")

    def follow_up() -> None:
        senders.dispatch()
        pool.spawn(len(startable(runtime)))

    runtime.stop_on_signals()
    try:
        with watched(runtime.home), runtime:
            runtime.load_plugins()
            report_ends(runtime)
            for feature in features():
                feature.worker_started(runtime)
            with SenderPool(runtime, report) as senders:
                _drain_queue(runtime, pool, senders)
                for feature in features():
                    feature.worker_drained(runtime, follow_up)
                senders.dispatch(only=queue_feature_messages(runtime))
            # A message that has just failed may itself be worth a message.
            while targets := queue_feature_messages(runtime):
                with SenderPool(runtime, report) as senders:
                    senders.dispatch(only=targets)
            runtime.wait_for_background()
            if has_unreported_faults(runtime):
                report_plugin_faults(runtime)
                with SenderPool(runtime, report) as senders:
                    senders.dispatch(only=queue_feature_messages(runtime))
            declare_idle(runtime)
    except Exception as error:
        report(error)


def _drain_queue(runtime: Runtime, pool: WorkerPool, senders: SenderPool) -> None:
    root = str(runtime.home.root)
    code = idle.code_fingerprint(root)
    senders.dispatch()
    while not runtime.stop_signal and (taken := _take(runtime)):
        attempt, lock = taken
        try:
            # The start of the next run syncs this one's end, which halves the waits for the disk.
            follow_ups = run_to_completion(attempt, sync=False)
        finally:
            lock.release()
        senders.dispatch()
        if follow_ups:
            pool.spawn(len(startable(runtime)) - 1)  # We take one of them ourselves.
        if idle.code_fingerprint(root) != code:  # New runs belong to the new code.
            pool.spawn(min(1, workers_needed(runtime)))
            break
    runtime.ledger.sync()


def _take(runtime: Runtime) -> tuple[Attempt, QuickLock] | None:
    runtime.ledger.require_no_known_fault()
    no_room = full_disk(runtime.home)
    with runtime.ledger.worker_transaction() as tx:
        for run in startable(runtime, _SPARE):
            if no_room:
                raise no_room
            if lock := try_job_lock(runtime.home, run.job_id):
                job = tx.jobs.of_run(run)
                # A held result stays queued while we ask, so that our death cannot lose it.
                held = tx.runs.held_result(run.id) if run.reason_code == Reason.HELD else None
                run = run if held else tx.runs.start(run, runtime.clock.now())
                if runtime.ledger.is_large:  # Otherwise the tick has checked all of it.
                    try_recording(tx, run)
                return Attempt(runtime, run, job, held=held), lock
    return None


if __name__ == "__main__":
    _, root, clock, pipe = sys.argv
    spawned = Runtime(Home(root), msgspec.json.decode(clock, type=Clock))
    work(spawned, WorkerPool(spawned, int(pipe)))
    deadline.exit_soon(0)
