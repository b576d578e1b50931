"""The full tick: recover, claim, dispatch, tidy up."""

import os

import msgspec

from runner import heartbeat, idle, retention
from runner.alerts import events
from runner.alerts.digest import queue_alerts
from runner.claim import claim_due
from runner.errors import BrokenRegistry, RunnerError, complain, exit_code_of
from runner.home import Home
from runner.registry.model import errors_in
from runner.running.dispatch import Crew, settle, workers_needed
from runner.running.recovery import recover
from runner.runtime import Runtime
from runner.sync import refresh
from runner.times import Clock


class TickReport(msgspec.Struct):
    entries: list[int] = []  # The ids of the runs that this tick entered in the ledger.
    invalid: list[str] = []  # Reported by the tick that first reads them.
    errors: list[str] = []  # The tick's own work that it could not do.

    def complain(self) -> int:
        for message in self.invalid + self.errors:
            complain(message)
        return 1 if self.errors else 0


def quiet_tick(root: str, wait: bool) -> int:
    return exit_code_of(lambda: tick(Home(root), Clock(), wait=wait).complain())


def tick(home: Home, clock: Clock, *, wait: bool = False, force: bool = False) -> TickReport:
    report, runtime = TickReport(), Runtime(home, clock)
    _require_writable(home)
    with runtime:
        ledger = runtime.ledger
        # The path, so that a copy of a served home is free to rehearse on.
        rehearsal_on_real_home = clock.simulated and ledger.get("served_for_real") == str(home.root)
        if rehearsal_on_real_home and not force:
            raise RunnerError(
                "real ticks have served this home, and --now would move its jobs' positions "
                "and run them for real; use a copy of the home, or add --force"
            )
        recover(runtime)
        _read_registry(runtime, report)
        with ledger.transaction():
            now = clock.now()
            after_rehearsal = ledger.get("rehearsed") and not clock.simulated
            report.entries = claim_due(ledger, now, after_rehearsal)
            events.slots_claimed(runtime, report.entries)
            heartbeat.order(runtime, healthy=not report.errors)
            ledger.put("rehearsed", clock.simulated)
            if not clock.simulated:
                ledger.put("served_for_real", str(home.root))
            must_prune = not rehearsal_on_real_home and retention.is_due(runtime, now)
            idle.record_tick(str(home.root), now)
        queue_alerts(runtime)
        needed = workers_needed(runtime)
        if needed:
            import runner.running.worker  # noqa: F401

            _ = runtime.plugins  # Loaded once here, instead of in each forked worker.

    crew = Crew(runtime)
    crew.fork(needed)
    if must_prune or not needed:
        with runtime:
            if must_prune:
                retention.prune(runtime)
            settle(runtime)
    if wait:
        report.errors += crew.wait()
    return report


def _read_registry(runtime: Runtime, report: TickReport) -> None:
    ledger = runtime.ledger
    try:
        registry = refresh(runtime, by_tick=True)
    except BrokenRegistry as error:
        fallback = "going on with the last good copy" if ledger.get("settings") else "nothing runs"
        report.errors.append(f"{error} ({fallback})")
        with ledger.transaction():
            ledger.put("fingerprint", None)
            events.registry_broken(runtime, str(error))
        return
    if registry:
        invalid = [f"invalid job: {problem}" for problem in errors_in(registry.problems)]
        if ledger.get("invalid_jobs", "") != "\n".join(invalid):
            with ledger.transaction():
                ledger.put("invalid_jobs", "\n".join(invalid))
            report.invalid = invalid


def _require_writable(home: Home) -> None:
    """A detached worker could tell nobody, and SQLite's word for a full disk is "I/O error"."""
    home.require_registry()
    home.prepare()
    for folder in (home.locks, home.scratch):
        probe = folder / f"probe-{os.getpid()}"
        try:
            probe.write_bytes(b"\n")
        except OSError as error:
            raise RunnerError(f"cannot write in {folder}: {error.strerror}") from None
        finally:
            if probe.exists():
                probe.unlink()
