"""A run's inputs, and `only_if_changed`."""

from runner.engine.attempt import Attempt, AttemptEnded, StepOutput
from runner.engine.hooks import EngineHooks
from runner.engine.runtime import Runtime
from runner.engine.triggers import FOLLOW_UPS
from runner.features.pipelines import inputs
from runner.features.pipelines.plugin import rename_arrivals
from runner.ledger.database import Transaction
from runner.model.decisions import Skip
from runner.model.job import Job
from runner.model.lifecycle import Status
from runner.model.run import Outcome, Reason, Run
from runner.plugins.context import Input


class Pipelines(EngineHooks):
    def job_renamed(self, runtime: Runtime, tx: Transaction, old: str, new: str) -> None:
        memory = tx.memory(FOLLOW_UPS)
        rename_arrivals(memory, old, new)
        tx.remember(FOLLOW_UPS, memory)

    def find_inputs(self, runtime: Runtime, run: Run, job: Job) -> list[Input] | Skip:
        return inputs.upstream_of(runtime.ledger, run, job, runtime.clock.now())

    def prepare(self, attempt: Attempt) -> None:
        job, given = attempt.job, attempt.context.inputs
        if given and (attempt.run.upstream or job.after or job.context_from):
            attempt.scratch.context.write_bytes(inputs.as_file(job, given).encode())

    def collected(self, attempt: Attempt, output: StepOutput) -> None:
        is_compared = attempt.job.only_if_changed and output.text
        digest = _digest(output.text) if is_compared else b""
        attempt.carry["digest"] = digest
        if digest and digest == attempt.carried.get("digest"):
            reason, carry = "the collected text is the same as last time", attempt.carry_changes()
            raise AttemptEnded(Outcome(Status.SKIPPED, Reason.UNCHANGED, reason, 0, carry=carry))


def _digest(text: str) -> bytes:
    from hashlib import sha256

    return sha256(text.encode()).digest()
