"""What a run's end sets off: its dependants, and alerts. Needs the transaction that ends it."""

from runner.alerts import events
from runner.ledger.runs import Outcome, Run
from runner.pipeline import collected
from runner.registry.model import Job
from runner.runtime import Runtime


def draw_consequences(runtime: Runtime, run: Run, job: Job, outcome: Outcome) -> None:
    ledger = runtime.ledger
    events.run_ended(runtime, run, job, outcome)
    collected.note_failure(runtime, run, job, outcome)
    if outcome.status in ("ok", *events.TROUBLES) or outcome.code == "unchanged":
        ledger.jobs.note_result(run.job_id, run.id)
    if outcome.output:
        ledger.jobs.note_output(run.job_id, run.id)
        name = ledger.jobs.get(run.job_id).name  # It may have been renamed meanwhile.
        for row in map(ledger.jobs.named, runtime.settings.dependants.get(name, ())):
            if row and row.state == "active":
                ledger.runs.enter_after(row.id, run, runtime.clock.now())
