"""Entering in the ledger what a queue says of an attempt."""

import msgspec

from runner.base.times import MINUTE
from runner.engine.cancel import cancel_run
from runner.engine.finish import record
from runner.engine.hooks import features
from runner.engine.lateness import miss
from runner.engine.runtime import Runtime
from runner.features.remote import store
from runner.features.remote.errands import Report
from runner.features.remote.orders import Progress
from runner.features.remote.reasons import RemoteReason
from runner.features.remote.store import GIVEN_UP, Handoff
from runner.ledger.database import Transaction
from runner.model.lifecycle import Status
from runner.model.run import Outcome, Reason, Result, Run

# A host needs this long to end a run at its timeout, and to find the queue again after an outage.
GRACE = 2 * MINUTE


def record_progress(
    runtime: Runtime, tx: Transaction, handoff: Handoff, progress: Progress
) -> None:
    now, run = runtime.clock.now(), tx.runs.get(handoff.run_id)
    if progress.host and run.status is Status.QUEUED:
        run = tx.runs.start_delegated(run, progress.host, now - progress.age)
        store.mark_started(tx, run.id)
    silent_since = (handoff.silent_since or now) if progress.state == "unknown" else None
    store.mark_silent(tx, run.id, silent_since)

    match progress.state:
        case "waiting":
            tx.runs.set_reason(run.id, Reason.HANDED_OVER, f'waiting in the queue "{run.queue}"')
        case "no_worker":
            reason = f'waiting, as no worker listens to the queue "{run.queue}"'
            tx.runs.set_reason(run.id, RemoteReason.NO_WORKER, reason)
        case "running":
            tx.runs.set_reason(run.id, None, None)
        case "unknown":
            _record_silence(runtime, tx, handoff, now - (silent_since or now))
        case "withdrawn":
            _take_back(runtime, tx, handoff, run)
        case "done":
            _record_report(runtime, tx, handoff, run, progress.report)


def give_up(runtime: Runtime, tx: Transaction, handoff: Handoff, outcome: Outcome) -> None:
    """For an attempt of which no report will come. Whatever it had reserved counts as spent."""
    run = tx.runs.get(handoff.run_id)
    store.remove_handoff(tx, run.id)
    tx.remember(GIVEN_UP, tx.memory(GIVEN_UP) | {handoff.key: run.queue})
    record(runtime, tx, run, tx.jobs.of_run(run), Result(outcome))


def _record_silence(runtime: Runtime, tx: Transaction, handoff: Handoff, silence: float) -> None:
    """A silent host may be cut off and yet at work, so its run is live until it must be over."""
    age = runtime.clock.now() - tx.runs.started_at(handoff.run_id)
    if silence >= GRACE and age >= handoff.timeout + GRACE:
        give_up(runtime, tx, handoff, _lost("its worker fell silent, and its timeout has passed"))
    else:
        reason = "its worker is silent, so it counts as running until its timeout has passed"
        tx.runs.set_reason(handoff.run_id, RemoteReason.WORKER_SILENT, reason)


def _take_back(runtime: Runtime, tx: Transaction, handoff: Handoff, run: Run) -> None:
    store.remove_handoff(tx, run.id)
    for feature in features():
        feature.import_result(tx, run, {})
    run = tx.runs.undo_attempt(run)
    if handoff.stop == Reason.TOO_LATE:
        miss(runtime, tx, run)
    elif handoff.stop and handoff.stop != store.EDITED:
        cancel_run(tx, run, Reason(handoff.stop), runtime.clock.now())


def _record_report(
    runtime: Runtime, tx: Transaction, handoff: Handoff, run: Run, written: bytes | None
) -> None:
    try:
        report = msgspec.json.decode(written or b"", type=Report)
    except msgspec.DecodeError as error:
        fault = f"cannot be read ({error})" if written else "is no longer in the queue"
        give_up(runtime, tx, handoff, _lost(f"it has run, but its report {fault}"))
        return
    store.remove_handoff(tx, run.id)
    for feature in features():
        feature.import_result(tx, run, msgspec.structs.asdict(report))
    record(
        runtime,
        tx,
        run,
        tx.jobs.of_run(run),
        Result(report.outcome, report.message),
        cancelled=handoff.stop == Reason.CANCELLED,
        ended_at=tx.runs.started_at(run.id) + report.seconds,
    )


def _lost(reason: str) -> Outcome:
    return Outcome(Status.INTERRUPTED, RemoteReason.WORKER_LOST, reason)
