"""A worker takes queued runs, oldest first, until none may start, and then ends.

Everything that finishes a run is imported here, before any job starts, so that an upgrade in the
meantime cannot pull it away.
"""

import os
import signal
import sys
import time
import traceback
from contextlib import suppress

import msgspec

from runner import heartbeat, idle
from runner.alerts.digest import queue_alerts
from runner.errors import EXPECTED, explain
from runner.home import Home
from runner.locks import JobLock, try_job_lock
from runner.outbox.courier import Couriers
from runner.running.attempt import Attempt
from runner.running.dispatch import Crew, has_remote_work, settle, startable, workers_needed
from runner.running.finish import see_through
from runner.runtime import Runtime
from runner.times import Clock

_SPARE = 4  # Further candidates, since a job's last worker may not have let go of its lock yet.


def work(runtime: Runtime, crew: Crew) -> None:
    def report(error: BaseException) -> None:
        print(time.strftime("%FT%T%z"), explain(error), file=sys.stderr)
        if not isinstance(error, EXPECTED):
            traceback.print_exception(error)
        with suppress(OSError):  # Only `tick --wait` is still listening.
            os.write(crew.pipe, f"a worker failed: {explain(error)}\n".encode(errors="replace"))

    stop_on_signals(runtime)
    try:
        with runtime:
            if heartbeat.take_order(runtime):
                runtime.in_background(lambda: heartbeat.beat(Runtime(runtime.home)))
            with Couriers(runtime, report) as couriers:
                _drain_queue(runtime, crew, couriers)
                if has_remote_work(runtime):
                    _exchange(runtime, crew, couriers)
                couriers.dispatch(only=queue_alerts(runtime))
            while targets := queue_alerts(runtime):  # About messages that have just died.
                with Couriers(runtime, report) as couriers:
                    couriers.dispatch(only=targets)
            for thread in runtime.threads:
                thread.join()
            settle(runtime)
    except Exception as error:
        report(error)


def stop_on_signals(runtime: Runtime) -> None:
    def note(number: int, _: object) -> None:
        runtime.stop_signal = number

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGTERM:
            signal.signal(number, note)


def _drain_queue(runtime: Runtime, crew: Crew, couriers: Couriers) -> None:
    root = str(runtime.home.root)
    code = idle.code_fingerprint(root)
    couriers.dispatch()
    while not runtime.stop_signal and (taken := _take(runtime)):
        attempt, lock = taken
        try:
            see_through(runtime, attempt)
        finally:
            lock.release()
        couriers.dispatch()
        if attempt.job.name in runtime.settings.dependants:
            crew.spawn(len(startable(runtime)) - 1)  # We take one of them ourselves.
        if idle.code_fingerprint(root) != code:  # New runs belong to the new code.
            crew.spawn(min(1, workers_needed(runtime)))
            return


def _exchange(runtime: Runtime, crew: Crew, couriers: Couriers) -> None:
    from runner.remote.exchange import exchange

    def follow_up() -> None:
        couriers.dispatch()
        if runtime.settings.dependants:
            crew.spawn(len(startable(runtime)))

    exchange(runtime, follow_up)
    crew.spawn(len(startable(runtime)))  # Of a job that has lost its queue meanwhile.


def _take(runtime: Runtime) -> tuple[Attempt, JobLock] | None:
    ledger = runtime.ledger
    with ledger.turn():
        for run in startable(runtime, _SPARE):
            if lock := try_job_lock(runtime.home, run.job_id):
                job = ledger.jobs.get(run.job_id).job()
                attempt = Attempt(runtime, ledger.runs.start(run, runtime.clock.now()), job)
                attempt.scratch.create()
                return attempt, lock
    return None


if __name__ == "__main__":
    _, root, clock, pipe = sys.argv
    spawned = Runtime(Home(root), msgspec.json.decode(clock, type=Clock))
    work(spawned, Crew(spawned, int(pipe)))
