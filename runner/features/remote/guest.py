"""One attempt for another home.

It is a run in this home's ledger too, so budgets, locks and recovery work as for any other, and its
report stays on disk until the queue has it.
"""

from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from runner.base.errors import JobError
from runner.base.locks import job_lock_name, try_lock
from runner.engine import retention
from runner.engine.attempt import Attempt
from runner.engine.finish import commit, record
from runner.engine.hooks import features
from runner.engine.perform import Held, perform
from runner.engine.runtime import Runtime
from runner.features.remote import store
from runner.features.remote.errands import Errand, Report
from runner.features.remote.reasons import RemoteTrigger
from runner.ledger.database import Ledger, Transaction
from runner.model.job import Job
from runner.model.lifecycle import Status
from runner.model.problem import errors_in
from runner.model.run import Outcome, Reason, Result, Run
from runner.model.settings import Settings
from runner.plugins.catalog import Catalog
from runner.plugins.fields import JobField
from runner.registry.core_fields import JOB_FIELDS
from runner.registry.job_checks import check_job
from runner.registry.validate import Registry

if TYPE_CHECKING:
    from filelock import BaseFileLock

# The fields of a feature whose folder was deleted here are unknown, though a Job has them.
_KNOWN_HERE = {field.name for field in JOB_FIELDS} | {"fields", "alert_is_borrowed"}


class GuestRuntime(Runtime):
    """For one thread of a host. It has the host's signals, and settings for one guest."""

    has_ticks = False

    def __init__(self, host: Runtime, settings: Settings, plugins: Catalog) -> None:
        super().__init__(host.home, plugins=plugins)
        self._host = host
        self._settings = settings

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def stop_signal(self) -> int | None:  # type: ignore[override]
        return self._host.stop_signal


def perform_once(host: Runtime, registry: Registry, key: str, written: bytes) -> None:
    """Keeps the report under `key`. Raises JobError if this host cannot make the attempt."""
    errand, job = _unpack(written, registry)
    settings = replace(
        registry.settings,
        secret_names=(*registry.settings.secret_names, *job.secrets),
        allowances=errand.allowances,
    )
    with GuestRuntime(host, settings, registry.plugins) as runtime:
        if store.guest_run(runtime.ledger, key):
            return
        with runtime.ledger.worker_transaction() as tx:
            attempt, lock = _start(runtime, tx, key, errand, job)
            must_prune = retention.is_due(runtime, tx, runtime.clock.now())
        try:
            result = _without_hold(perform(attempt))
            commit(attempt, lambda tx: _record(attempt, tx, key, result))
        finally:
            lock.release()
        if must_prune:
            retention.prune(runtime)


def report_of(ledger: Ledger, run: Run, result: Result) -> bytes:
    exported: dict[str, Any] = {}
    for feature in features():
        exported |= feature.export_result(ledger, run)
    seconds = ledger.runs.duration(run.id)
    return msgspec.json.encode(Report(result.outcome, seconds, result.message, **exported))


def _unpack(written: bytes, registry: Registry) -> tuple[Errand, Job]:
    """A field that this host would ignore might be the one that confines the job."""
    try:
        errand = msgspec.json.decode(written, type=Errand)
        job = msgspec.convert(errand.job, Job)
    except msgspec.DecodeError as error:
        raise JobError(f"its host cannot read it, and may need an upgrade: {error}") from None
    unknown = errand.job.keys() - _KNOWN_HERE
    unknown |= job.fields.keys() - {each.key for each in registry.plugins.of(JobField).values()}
    if unknown:
        raise JobError(f'its host lacks the plugin or version that knows "{min(unknown)}"')
    problems, _ = check_job(replace(job, queue=None), registry.settings, registry.plugins)
    if errors := errors_in(problems):
        raise JobError(f"on its host: {'; '.join(map(str, errors))}")
    return errand, job


def _start(
    runtime: Runtime, tx: Transaction, key: str, errand: Errand, job: Job
) -> "tuple[Attempt, BaseFileLock]":
    now, name = runtime.clock.now(), f"{job.name} (for {errand.home[:6]})"
    row = tx.jobs.named(name) or tx.jobs.create(name)
    # The run before it may hold the lock for a moment after its report has gone.
    if tx.runs.live(row.id) or not (lock := try_lock(runtime.home, job_lock_name(row.id), wait=2)):
        raise JobError("an earlier run of it, which was given up, is still alive on its host")
    # It is stored as a removed job, which no tick schedules and retention clears away.
    row.spec, row.timezone, row.removed_at = msgspec.json.encode(job), job.timezone, now
    tx.jobs.save(row)
    tx.jobs.start_afresh(name)
    for item in errand.carried.items():
        tx.jobs.carry(row.id, *item)
    run = tx.runs.enter_unscheduled(row.id, RemoteTrigger.GUEST, errand.slot, now, record_only=True)
    store.add_guest_run(tx, key, run.id)
    as_in_its_home = replace(
        tx.runs.start(run, now),
        trigger=errand.trigger,
        upstream=errand.upstream,
        record_only=errand.record_only,
    )
    event = None if errand.event is msgspec.UNSET else errand.event
    return Attempt(runtime, as_in_its_home, job, inputs=errand.inputs, event=event), lock


def _without_hold(ending: Result | Held) -> Result:
    if isinstance(ending, Result):
        return ending
    reason = f"a run on another host cannot be held, as a plugin asked: {ending.reason}"
    logs = ending.result.outcome.logs if ending.result else {}
    return Result(Outcome(Status.FAILED, Reason.PLUGIN_FAILED, reason, logs=logs, permanent=True))


def _record(attempt: Attempt, tx: Transaction, key: str, result: Result) -> None:
    runtime, run = attempt.runtime, tx.runs.get(attempt.run.id)
    record(runtime, tx, run, attempt.job, result)
    store.keep_report(tx, key, report_of(runtime.ledger, run, result))
