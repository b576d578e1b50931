"""Entering in the ledger what a queue says of an attempt. Needs a transaction."""

import msgspec

from runner.ledger.handoffs import EDITED, Handoff
from runner.ledger.runs import Outcome, Run
from runner.pipeline import collected
from runner.remote.errands import Report
from runner.remote.orders import Progress
from runner.running.finish import record
from runner.runtime import Runtime
from runner.times import MINUTE

# Time for a host to end a run at its timeout, and to find the queue again after an outage.
GRACE = 2 * MINUTE
GIVEN_UP = "attempts given up"  # Those whose queue has yet to be told to stop them.


def follow(runtime: Runtime, handoff: Handoff, progress: Progress) -> None:
    ledger, now = runtime.ledger, runtime.clock.now()
    run = ledger.runs.get(handoff.run_id)
    if progress.host and run.status == "queued":
        ledger.runs.start_abroad(run.id, progress.host, now - progress.age)
        ledger.handoffs.note_start(run.id)
    silent_since = (handoff.silent_since or now) if progress.state == "unknown" else None
    ledger.handoffs.note_silence(run.id, silent_since)

    match progress.state:
        case "waiting":
            ledger.runs.note(run.id, "handed_over", f'waiting in the queue "{run.queue}"')
        case "no_worker":
            reason = f'waiting, as no worker listens to the queue "{run.queue}"'
            ledger.runs.note(run.id, "no_worker", reason)
        case "running":
            ledger.runs.note(run.id, None, None)
        case "unknown":
            _bear_silence(runtime, handoff, run, now - (silent_since or now))
        case "withdrawn":
            _take_back(runtime, handoff, run)
        case "done":
            _conclude(runtime, handoff, run, progress.report)


def give_up(runtime: Runtime, handoff: Handoff, outcome: Outcome) -> None:
    """For an attempt of which no report will come. Its worst case stays on the books."""
    ledger = runtime.ledger
    run = ledger.runs.get(handoff.run_id)
    ledger.handoffs.remove(run.id)
    ledger.remember(GIVEN_UP, ledger.memory(GIVEN_UP) | {handoff.key: run.queue})
    job = ledger.jobs.get(run.job_id).job()
    record(runtime, run, job, outcome, None, rehearsal=handoff.rehearsal)


def _bear_silence(runtime: Runtime, handoff: Handoff, run: Run, silence: float) -> None:
    """A silent host may be cut off and yet at work, so its run is live until it must be over."""
    ledger = runtime.ledger
    age = runtime.clock.now() - ledger.runs.started_at(run.id)
    if silence >= GRACE and age >= handoff.timeout + GRACE:
        reason = "its worker fell silent, and its timeout has passed"
        give_up(runtime, handoff, Outcome("interrupted", "worker_lost", reason))
    else:
        reason = "its worker is silent, so it counts as running until its timeout has passed"
        ledger.runs.note(run.id, "worker_silent", reason)


def _take_back(runtime: Runtime, handoff: Handoff, run: Run) -> None:
    ledger = runtime.ledger
    ledger.handoffs.remove(run.id)
    ledger.spending.replace_reserved(run.id, [])
    run = ledger.runs.take_back(run)
    if handoff.stop and handoff.stop != EDITED:
        ledger.runs.cancel(run, handoff.stop, runtime.clock.now())


def _conclude(runtime: Runtime, handoff: Handoff, run: Run, written: bytes | None) -> None:
    ledger = runtime.ledger
    try:
        report = msgspec.json.decode(written or b"", type=Report)
    except msgspec.DecodeError as error:
        fault = f"cannot be read ({error})" if written else "is no longer in the queue"
        reason = f"it has run, but its report {fault}"
        give_up(runtime, handoff, Outcome("interrupted", "worker_lost", reason))
        return
    ledger.handoffs.remove(run.id)
    ledger.spending.replace_reserved(run.id, report.requests)
    if report.collected and not handoff.rehearsal:
        ledger.jobs.carry(run.job_id, collected.NAME, report.collected)
    record(
        runtime,
        run,
        ledger.jobs.get(run.job_id).job(),
        report.outcome,
        report.letter,
        rehearsal=handoff.rehearsal,
        cancelled=handoff.stop == "cancelled",
        ended_at=ledger.runs.started_at(run.id) + report.seconds,
    )
