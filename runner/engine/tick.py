"""The full tick. `runner.idle` has already found that there may be something to do."""

import msgspec

from runner import idle
from runner.base import deadline
from runner.base.disk import require_writable
from runner.base.errors import BrokenRegistry, HomeFault, RunnerError, complain, exit_code_of
from runner.base.home import Home
from runner.base.tick_log import forget_ticks_after
from runner.base.times import DAY, MINUTE, Clock
from runner.engine import retention
from runner.engine.claim import claim_due
from runner.engine.hooks import features
from runner.engine.lateness import miss_late_runs
from runner.engine.outbox.pool import queue_feature_messages
from runner.engine.pool import WorkerPool
from runner.engine.queue import declare_idle, workers_needed
from runner.engine.recovery import recover
from runner.engine.runtime import Runtime
from runner.engine.sync import refresh
from runner.engine.triggers import poll_triggers, record_poll
from runner.engine.troubles import report_plugin_faults
from runner.engine.watchdog import resume_stopped_workers
from runner.engine.worker import warm_up, work
from runner.ledger.anchor import Anchor
from runner.ledger.database import SIMULATED
from runner.model.problem import errors_in


class TickReport(msgspec.Struct):
    entries: list[int] = []  # The ids of the runs that this tick entered in the ledger.
    invalid: list[str] = []  # Invalid jobs are reported by the tick that first reads them.
    errors: list[str] = []  # The tick's own work that it could not do.

    def complain(self) -> int:
        for message in self.invalid + self.errors:
            complain(message)
        return 1 if self.errors else 0


def quiet_tick(root: str, wait: bool) -> int:
    code = exit_code_of(lambda: tick(Home(root), Clock(), wait=wait).complain())
    deadline.exit_soon(code)
    return code


def tick(
    home: Home, clock: Clock, *, wait: bool = False, force: bool = False, deliver: bool = True
) -> TickReport:
    home.require_registry()
    try:
        return _tick(Runtime(home, clock), wait, force, deliver)
    except HomeFault as fault:
        for feature in features() if deliver else ():
            feature.home_failed(home, fault)
        raise


def _tick(runtime: Runtime, wait: bool, force: bool, deliver: bool) -> TickReport:
    report, resumed = TickReport(), resume_stopped_workers(runtime.home)
    require_writable(runtime.home)
    with runtime:
        runtime.ledger.check()
        if _simulates_on_real_home(runtime) and not force:
            raise RunnerError(
                "real ticks have served this home, and --now would move its jobs' positions "
                "and run them for real; use a copy of the home, or add --force"
            )
        recover(runtime, resumed)
        _read_registry(runtime, report)
        if not deliver:
            from runner.engine.rehearsal import rehearse_due_slots

            report.entries = rehearse_due_slots(runtime)
            return report
        must_prune = _enter_due_runs(runtime, report)
        report_plugin_faults(runtime)
        queue_feature_messages(runtime)
        needed = workers_needed(runtime)
        if needed > 1:
            warm_up(runtime)

    pool, runtime.may_linger = WorkerPool(runtime), not (wait or runtime.clock.simulated)
    pool.fork(needed, work)
    if must_prune or not needed:
        with runtime:
            if must_prune:
                retention.prune(runtime)
                _check_once_a_day(runtime)
            declare_idle(runtime)
    if wait:
        report.errors += pool.wait()
    return report


def _enter_due_runs(runtime: Runtime, report: TickReport) -> bool:
    """If this transaction fails, nothing starts. Returns whether it is time to prune."""
    clock, root = runtime.clock, str(runtime.home.root)
    anchor, poll = Anchor(runtime.home), poll_triggers(runtime)
    report.errors += poll.failures
    with runtime.ledger.transaction() as tx:
        now = clock.now()
        miss_late_runs(runtime, tx, now)
        slots = claim_due(tx, now, after_simulation=tx.get(SIMULATED) and not clock.simulated)
        report.entries = slots + record_poll(runtime, tx, poll)
        for feature in features():
            feature.slots_claimed(runtime, tx, slots, healthy=not report.errors)
        tx.put(SIMULATED, clock.simulated)
        if not clock.simulated:
            tx.put("served_for_real", root)
        must_prune = not _simulates_on_real_home(runtime) and retention.is_due(runtime, tx, now)
        forget_ticks_after(runtime.home, now + MINUTE)
        idle.record_tick(root, now)
        anchor.note_claim(now)
    return must_prune


def _check_once_a_day(runtime: Runtime) -> None:
    """Reading all of a large ledger takes seconds, so the workers have been started first."""
    day = runtime.clock.now() // DAY
    if runtime.ledger.get("day of the last check") != day:
        runtime.ledger.check(whatever_its_size=True)
        with runtime.ledger.transaction() as tx:
            tx.put("day of the last check", day)


def _simulates_on_real_home(runtime: Runtime) -> bool:
    # The path is compared, so that a copy of a real home is free for `--now`.
    is_real = runtime.ledger.get("served_for_real") == str(runtime.home.root)
    return runtime.clock.simulated and is_real


def _read_registry(runtime: Runtime, report: TickReport) -> None:
    ledger = runtime.ledger
    try:
        registry = refresh(runtime, by_tick=True)
    except BrokenRegistry as error:
        fallback = "going on with the last good copy" if ledger.get("settings") else "nothing runs"
        report.errors.append(f"{error} ({fallback})")
        with ledger.transaction() as tx:
            tx.put("fingerprint", None)
            for feature in features():
                feature.registry_broken(runtime, tx, str(error))
        return
    if registry:
        invalid = [f"invalid job: {problem}" for problem in errors_in(registry.problems)]
        if ledger.get("invalid_jobs", "") != "\n".join(invalid):
            with ledger.transaction() as tx:
                tx.put("invalid_jobs", "\n".join(invalid))
            report.invalid = invalid
