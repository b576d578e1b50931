"""The judge step, and keeping its input and its spending through failures and across hosts."""

from typing import Any

import msgspec

from runner.base.times import iso
from runner.engine.attempt import Attempt, AttemptEnded, StepOutput
from runner.engine.hooks import EngineHooks, features
from runner.engine.runtime import Runtime
from runner.features.agents import collected, store
from runner.features.agents.budgets import Budgets
from runner.features.agents.collected import Collected
from runner.features.agents.extensions import prepare_agent
from runner.features.agents.near_silence import asks_for_silence
from runner.features.agents.reasons import AgentReason
from runner.ledger.database import Ledger, Transaction
from runner.model.job import Job
from runner.model.lifecycle import FAILURES, Status
from runner.model.run import Outcome, Reason, Run
from runner.model.slots import Verdict
from runner.plugins.context import Input

_BUDGET_HELD = Verdict(
    Status.QUEUED, AgentReason.BUDGET_HELD, "waiting for the budget that other runs hold"
)


class Agents(EngineHooks):
    def resume(self, attempt: Attempt) -> StepOutput | None:
        runtime, run, job = attempt.runtime, attempt.run, attempt.job
        attempt.carry[collected.NAME] = b""  # A success has handled whatever waits.
        unhandled = collected.waiting(attempt.carried)
        if unhandled and unhandled.suits(run, job, attempt.event):
            when = iso(unhandled.collected_at, job.zone)
            attempt.steps.log(f"Resuming from the text that was collected at {when}.")
            attempt.carry["checkpoint"] = unhandled.checkpoint
            attempt.context.began_at = unhandled.began_at or attempt.context.began_at
            return StepOutput(unhandled.text, at=unhandled.collected_at)
        if unhandled and not run.record_only:
            with runtime.ledger.transaction() as tx:
                why = "has moved on" if unhandled.step else "has had to start over"
                collected.move_to_file(runtime, tx, run, job, unhandled, why)
        return None

    def judges(self, job: Job) -> bool:
        return bool(job.agent)

    def feed(self, attempt: Attempt, collected: StepOutput) -> None:
        if collected.at is None:
            collected.at = attempt.runtime.clock.now()
            _keep_until_handled(attempt, collected.text, collected.at)
        time = iso(collected.at, attempt.job.zone)
        attempt.context.inputs.append(Input(None, time, collected.text))

    def judge(self, attempt: Attempt) -> StepOutput:
        context = attempt.context
        attempt.scratch.checkpoint.write_bytes(b"")  # It is the collect step's, and we have it.
        context.seconds_left = attempt.steps.seconds_left
        process = prepare_agent(context)
        attempt.has_private_log = True  # The log is the transcript.
        failure = attempt.steps.run(process)
        reply = attempt.last_output()
        if not failure and reply.silence is Reason.NO_OUTPUT:
            failure = Outcome(Status.FAILED, AgentReason.EMPTY_REPLY, "the model's reply was empty")
        if failure:
            raise AttemptEnded(failure)
        if attempt.job.silence != "never" and asks_for_silence(reply.text):
            return StepOutput("", Reason.SILENCE_MARKER)
        # Text that a model was fed could have talked it into attaching what lies in state/.
        is_fed = context.inputs or (context.event and context.event["data"] is not None)
        return StepOutput(reply.text, reply.silence, "markdown", is_trusted=not is_fed)

    def must_start_over(self, attempt: Attempt) -> None:
        if not attempt.run.record_only and (unhandled := collected.waiting(attempt.carried)):
            unhandled.step = b""  # It then suits no run, and the next one moves it to a file.
            with attempt.runtime.ledger.transaction() as tx:
                collected.keep(tx, attempt.run, unhandled)

    def attempt_ended(self, tx: Transaction, run: Run) -> None:
        store.abandon(tx, run.id)

    def run_ended(
        self, runtime: Runtime, tx: Transaction, run: Run, job: Job, outcome: Outcome
    ) -> None:
        # A provider's quota or a spent daily budget is no fault of the text's.
        if outcome.status in FAILURES and not (outcome.shared_cause or run.stands_apart):
            collected.count_failure(runtime, tx, run, job)
        if outcome.shows_success and job.agent and store.usage(tx, run.id):
            for feature in features():
                feature.trouble_ended(runtime, tx, collected.trouble_key(run), None)
                feature.shared_causes_ended(runtime, tx, run.job_id)

    def describe_run(self, ledger: Ledger, run_id: int) -> dict[str, Any]:
        return {"usage": store.usage(ledger, run_id)}

    def prune(self, tx: Transaction, now: float) -> None:
        store.delete_old(tx, now)

    def export_run(
        self, runtime: Runtime, tx: Transaction, run: Run, job: Job
    ) -> dict[str, Any] | Verdict:
        exported = {}
        if job.agent:
            budgets = Budgets(runtime.settings, job, run.id, runtime.clock)
            allowances = budgets.reserve_all(tx, may_wait=not run.is_by_hand)
            if allowances is None:
                return _BUDGET_HELD
            exported["allowances"] = allowances
        unhandled = collected.waiting(tx.jobs.carried_into(run))
        if unhandled and not (
            run.record_only or unhandled.suits(run, job, tx.runs.payload(run.id))
        ):
            collected.move_to_file(runtime, tx, run, job, unhandled, "has moved on")
        return exported

    def export_result(self, ledger: Ledger, run: Run) -> dict[str, Any]:
        unhandled = ledger.jobs.carried(run.job_id).get(collected.NAME, b"")
        return {"collected": unhandled, "requests": store.requests(ledger, run.id)}

    def import_result(self, tx: Transaction, run: Run, exported: dict[str, Any]) -> None:
        requests = msgspec.convert(exported.get("requests", []), list[store.Request])
        store.replace_reserved(tx, run.id, requests)
        if exported.get("collected") and not (run.record_only or run.stands_apart):
            tx.jobs.carry(run.job_id, collected.NAME, exported["collected"])


def _keep_until_handled(attempt: Attempt, text: str, now: float) -> None:
    runtime, run = attempt.runtime, attempt.run
    if run.record_only or run.stands_apart or attempt.can_collect_again:
        return
    found = Collected(
        text, attempt.carry["checkpoint"], now, collected.step_of(attempt.job), run.upstream
    )
    found.event, found.began_at = collected.digest_of(run, attempt.event), attempt.context.began_at
    with runtime.ledger.transaction() as tx:
        collected.keep(tx, run, found)
    attempt.carried = runtime.ledger.jobs.carried(run.job_id)
