"""A home that performs other homes' runs, with its own scripts, secrets, plugins and settings."""

import socket
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Self

import msgspec

from runner import idle
from runner.base.errors import JobError, RunnerError, complain
from runner.base.home import Home
from runner.base.locks import try_lock
from runner.base.log import logger
from runner.engine.recovery import recover
from runner.engine.runtime import Runtime
from runner.features.remote import store
from runner.features.remote.errands import Report
from runner.features.remote.guest import perform_once, report_of
from runner.ledger.database import Ledger
from runner.model.lifecycle import LIVE, Status
from runner.model.run import Outcome, Reason, Result
from runner.plugins.transport import Target
from runner.process.scratch import Scratch
from runner.registry.validate import Registry, load_registry
from runner.secrets import Secrets


class Host:
    """A home has one at a time. Enter it in the main thread; its methods suit any thread."""

    def __init__(self, home: str | Path, patience: float = 0) -> None:
        self._home = Home(home)
        self._patience = patience
        self._main = Runtime(self._home)
        self._reading = Lock()
        self._fingerprint = b""
        self._last_good: Registry | None = None  # Ending orphans must not need the registry.

    def __enter__(self) -> Self:
        with self._main as runtime:
            if not (lock := try_lock(self._home, store.HOST_LOCK, self._patience)):
                raise RunnerError(f"{self._home.root} has a worker already")
            self._lock = lock
            recover(runtime)
            with runtime.ledger.transaction() as tx:
                # A copy of the home has the same ledger identity, so the place is added.
                self.identity = (
                    f"{socket.gethostname()}:{self._home.root}:{store.ledger_identity(tx)}"
                )
        self._main.stop_on_signals()
        logger()  # This sets up the log that the dispatch plugin writes to.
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
            perform_once(self._main, self._registry(), key, errand)
        except JobError as error:
            outcome = Outcome(Status.FAILED, Reason.START_FAILED, str(error), permanent=True)
            return msgspec.json.encode(Report(outcome))
        return self.report(key)

    def report(self, key: str) -> bytes:
        """For a key that `perform` is not busy with, such as one that a killed process took."""
        with Runtime(self._home) as runtime:
            ledger = runtime.ledger
            if stored := store.kept_report(ledger, key):
                return stored
            reason = "its worker died before it began"
            outcome = Outcome(Status.INTERRUPTED, Reason.WORKER_DIED, reason)
            if not (run_id := store.guest_run(ledger, key)):
                return msgspec.json.encode(Report(outcome))
            recover(runtime)
            if (run := ledger.runs.get(run_id)).status in LIVE:
                raise RunnerError(f"the processes of run {run_id} will not end")
            outcome.reason = "its worker died or its host went down; what was left of it was killed"
            outcome.logs = ledger.runs.logs(run.id, run.attempt)
            return report_of(ledger, run, Result(outcome))

    def forget(self, key: str) -> None:
        """Once the queue has the report."""
        with Ledger(self._home) as ledger, ledger.worker_transaction() as tx:
            store.keep_report(tx, key, None)

    def cancel(self, key: str) -> None:
        """Has no effect before the attempt has begun, so ask until it has ended."""
        with Ledger(self._home) as ledger, suppress(FileNotFoundError):
            if run_id := store.guest_run(ledger, key):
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
