"""A home that performs other homes' runs, with its own scripts, secrets, plugins and settings.

Each is a guest run in this home's ledger, so budgets, locks and recovery work as for any other,
and its report is on disk until the queue has it.
"""

import socket
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Self

import msgspec
from msgspec.structs import replace

from runner import idle, retention
from runner.errors import JobError, RunnerError, complain
from runner.home import Home
from runner.ledger.database import Ledger
from runner.ledger.runs import GUEST, LIVE, Outcome, Run
from runner.locks import job_lock_name, try_lock
from runner.outbox.compose import Letter
from runner.pipeline import collected
from runner.plugins.transport import Target
from runner.registry.model import Job, Settings, errors_in
from runner.registry.validate import Registry, load_registry
from runner.remote.errands import Errand, Report
from runner.running.attempt import Attempt
from runner.running.finish import commit
from runner.running.recovery import recover
from runner.running.scratch import Scratch
from runner.running.worker import stop_on_signals
from runner.runtime import Runtime
from runner.secrets import Secrets

if TYPE_CHECKING:
    from filelock import BaseFileLock

    from runner.plugins.catalog import Catalog


class Host:
    """A home has one at a time. Enter it in the main thread; its methods suit any thread."""

    def __init__(self, home: str | Path, patience: float = 0) -> None:
        self._home = Home(home)
        self._patience = patience
        self._main = Runtime(self._home)
        self._reading = Lock()
        self._fingerprint = b""
        self._last_good: Registry | None = None  # Read on use: ending orphans must not need it.

    def __enter__(self) -> Self:
        with self._main as runtime:
            if not (lock := try_lock(self._home, self._home.host_lock.stem, self._patience)):
                raise RunnerError(f"{self._home.root} has a worker already")
            self._lock = lock
            recover(runtime)
            with runtime.ledger.transaction():
                # More than the ledger's own, which a copy of the home would share.
                self.identity = (
                    f"{socket.gethostname()}:{self._home.root}:{runtime.ledger.identity()}"
                )
        stop_on_signals(self._main)
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    @property
    def is_stopping(self) -> bool:
        """After SIGTERM or Ctrl-C, which also end the runs."""
        return bool(self._main.stop_signal)

    def target(self) -> Target:
        settings = self._registry().settings
        return Target("", settings, Secrets(self._home, settings))

    def perform(self, key: str, errand: bytes) -> bytes:
        """Makes the attempt, unless it was made here before. Returns the report."""
        try:
            self._visit(key, errand)
        except JobError as error:
            outcome = Outcome("failed", "start_failed", str(error), permanent=True)
            return msgspec.json.encode(Report(outcome))
        return self.report(key)

    def _visit(self, key: str, errand: bytes) -> None:
        registry = self._registry()
        unpacked, job = _unpack(errand, registry.plugins, registry.settings)
        settings = replace(
            registry.settings,
            secret_names=(*registry.settings.secret_names, *job.secrets),
            allowances=unpacked.allowances,
        )
        with _Visit(self._main, settings, registry.plugins) as visit:
            if not visit.ledger.visits.run_of(key):
                visit.perform(key, unpacked, job)

    def report(self, key: str) -> bytes:
        """For a key that `perform` is not busy with, such as one that a killed process took."""
        with Runtime(self._home) as runtime:
            ledger = runtime.ledger
            if stored := ledger.visits.report_of(key):
                return stored
            outcome = Outcome("interrupted", "worker_died", "its worker died before it began")
            if not (run_id := ledger.visits.run_of(key)):
                return msgspec.json.encode(Report(outcome))
            recover(runtime)
            if (run := ledger.runs.get(run_id)).status in LIVE:
                raise RunnerError(f"the processes of run {run_id} will not end")
            outcome.reason = "its worker died or its host went down; what was left of it was killed"
            outcome.logs = ledger.runs.logs(run.id, run.attempt)
            return _report(ledger, run, outcome, None)

    def forget(self, key: str) -> None:
        """Once the queue has the report."""
        with Ledger(self._home) as ledger, ledger.turn():
            ledger.visits.keep_report(key, None)

    def cancel(self, key: str) -> None:
        """Has no effect before the attempt has begun, so ask until it has ended."""
        with Ledger(self._home) as ledger, suppress(FileNotFoundError):
            if run_id := ledger.visits.run_of(key):
                Scratch(self._home, run_id).cancel.touch()

    def _registry(self) -> Registry:
        with self._reading:
            fingerprint = idle.fingerprint(str(self._home.root))
            if not self._last_good or fingerprint != self._fingerprint:
                self._fingerprint = fingerprint
                try:
                    self._last_good = load_registry(self._home).require_usable()
                except RunnerError as error:
                    if not self._last_good:
                        raise
                    complain(f"{error} (going on with the last good copy)")
            return self._last_good


def _unpack(written: bytes, plugins: "Catalog", settings: Settings) -> tuple[Errand, Job]:
    """A field that this host would ignore might be the one that confines the job."""
    try:
        errand = msgspec.json.decode(written, type=Errand)
        job = msgspec.convert(errand.job, Job)
    except msgspec.DecodeError as error:
        raise JobError(f"its host cannot read it, and may need an upgrade: {error}") from None
    unknown = (errand.job.keys() - Job.__struct_fields__) | (job.fields.keys() - plugins.job_fields)
    if unknown:
        raise JobError(f'its host lacks the plugin or version that knows "{min(unknown)}"')
    if problems := errors_in(plugins.check_job(replace(job, queue=None), settings)):
        raise JobError(f"on its host: {'; '.join(map(str, problems))}")
    return errand, job


class _Visit(Runtime):
    def __init__(self, main: Runtime, settings: Settings, plugins: "Catalog") -> None:
        super().__init__(main.home)
        self._main = main
        self._settings = settings
        self.loaded_plugins = plugins

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def stop_signal(self) -> int | None:  # type: ignore[override]
        return self._main.stop_signal

    def perform(self, key: str, errand: Errand, job: Job) -> None:
        if not (admitted := self._admit(key, errand, job)):
            raise JobError("an earlier run of it, which was given up, is still alive on its host")
        attempt, lock = admitted
        try:
            outcome = attempt.perform()
            commit(self, attempt, lambda: self._record(key, attempt, outcome))
        finally:
            lock.release()
        if self._must_prune:
            retention.prune(self)

    def _admit(self, key: str, errand: Errand, job: Job) -> "tuple[Attempt, BaseFileLock] | None":
        ledger, now, name = self.ledger, self.clock.now(), f"{job.name} (for {errand.home[:6]})"
        with ledger.turn():
            row = ledger.jobs.named(name) or ledger.jobs.create(name)
            if ledger.runs.live(row.id) or not (lock := self._lock(row.id)):
                return None
            # As a removed job, which no tick schedules and retention clears away.
            row.spec, row.timezone, row.removed_at = msgspec.json.encode(job), job.timezone, now
            ledger.jobs.save(row)
            ledger.jobs.start_afresh(name)
            for item in errand.carried.items():
                ledger.jobs.carry(row.id, *item)
            run_id = ledger.runs.enter_unscheduled(row.id, GUEST, errand.slot, now)
            ledger.visits.add(key, run_id)
            run = ledger.runs.start(ledger.runs.get(run_id), now)
            run = replace(run, trigger=errand.trigger, upstream=errand.upstream)
            attempt = Attempt(self, run, job, rehearsal=errand.rehearsal, given=errand.inputs)
            attempt.scratch.create()
            self._must_prune = retention.is_due(self, now)
        return attempt, lock

    def _lock(self, job_id: int) -> "BaseFileLock | None":
        # The run before it may hold the lock for a moment after its report has gone.
        return try_lock(self.home, job_lock_name(job_id), wait=2)

    def _record(self, key: str, attempt: Attempt, outcome: Outcome) -> None:
        ledger, run = self.ledger, attempt.run
        ledger.spending.abandon(run.id)
        ledger.runs.finish(run, outcome, self.clock.now())
        ledger.visits.keep_report(key, _report(ledger, run, outcome, attempt.letter))


def _report(ledger: Ledger, run: Run, outcome: Outcome, letter: Letter | None) -> bytes:
    unhandled = ledger.jobs.carried(run.job_id).get(collected.NAME, b"")
    seconds, requests = ledger.runs.duration(run.id), ledger.spending.requests(run.id)
    return msgspec.json.encode(Report(outcome, seconds, letter, unhandled, requests))
