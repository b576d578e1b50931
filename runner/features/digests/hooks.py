"""Gathering outputs, and giving them to a digest's run.

An item is added in the transaction that records its output, and deleted in the one that records
the success of the run that was given it. A crash at any point therefore neither loses nor repeats.
"""

from contextlib import closing
from typing import TYPE_CHECKING

from runner.base.times import iso
from runner.engine.attempt import Attempt, AttemptEnded, StepOutput
from runner.engine.hooks import EngineHooks
from runner.engine.runtime import Runtime
from runner.features.digests import store
from runner.features.digests.plugin import DIGEST_OF, gathers
from runner.ledger.database import Transaction
from runner.ledger.jobs import JobState
from runner.model.decisions import Skip
from runner.model.job import Job
from runner.model.lifecycle import Status
from runner.model.run import Outcome, Reason, Run
from runner.plugins.context import Input, under_headings

if TYPE_CHECKING:
    from runner.registry.validate import Registry

# A model or a person reads the first, and a script the second.
MAX_BYTES, MAX_BYTES_FOR_A_SCRIPT = 48_000, 1 << 20
_HEADING_BYTES = 80
_LAST_GIVEN = "last digest item"  # Among the values that a successful run carries.


class Item(Input, frozen=True):
    id: int


class Digests(EngineHooks):
    def registry_adopted(self, runtime: Runtime, tx: Transaction, registry: "Registry") -> None:
        if not (store.has_sources(tx) or any(map(DIGEST_OF.of, registry.jobs))):
            return
        # The ledger's copies, so that a job which is invalid for a while misses nothing.
        rows = (row for row in tx.jobs.all() if row.spec and row.state != JobState.REMOVED)
        jobs = {row.id: row.job() for row in rows}
        digests = [job_id for job_id, job in jobs.items() if DIGEST_OF.of(job)]
        pairs = [(k, each) for each in digests for k in jobs if gathers(jobs[each], jobs[k])]
        store.set_sources(tx, pairs, digests)

    def output_published(self, tx: Transaction, run: Run, output: str, at: float) -> None:
        store.add_item(tx, run.job_id, at, output)

    def find_inputs(self, runtime: Runtime, run: Run, job: Job) -> list[Input] | Skip:
        if not DIGEST_OF.of(job):
            return []
        if run.is_past:
            return Skip("a digest has no past to make up for: its next run gets all that waits")
        room = MAX_BYTES_FOR_A_SCRIPT if job.executor and not job.agent else MAX_BYTES
        batch: list[Input] = []
        with closing(store.items(runtime.ledger, run.job_id)) as rows:
            for item_id, source, at, text in rows:
                room -= len(text.encode(errors="replace")) + _HEADING_BYTES
                if room < 0 and batch:
                    break
                batch.append(Item(source, iso(int(at), job.zone), text, item_id))
        return batch

    def prepare(self, attempt: Attempt) -> None:
        if not DIGEST_OF.of(attempt.job):
            return
        inputs = attempt.context.inputs
        if attempt.run.upstream:
            inputs[:] = [each for each in inputs if not _is_gathered_anyway(attempt, each)]
        if ids := [each.id for each in inputs if isinstance(each, Item)]:
            attempt.carry[_LAST_GIVEN], attempt.can_collect_again = b"%d" % ids[-1], True
        elif attempt.given_inputs is None:
            raise AttemptEnded(Outcome(Status.OK, Reason.NO_OUTPUT, "nothing new to digest", 0))
        attempt.scratch.context.write_bytes(under_headings(inputs).encode())

    def resume(self, attempt: Attempt) -> StepOutput | None:
        """With neither a script nor a prompt, the list itself is the output."""
        if not DIGEST_OF.of(attempt.job) or attempt.job.executor:
            return None
        attempt.steps.show(text := under_headings(attempt.context.inputs).rstrip())
        return StepOutput(text, is_trusted=False)

    def run_ended(
        self, runtime: Runtime, tx: Transaction, run: Run, job: Job, outcome: Outcome
    ) -> None:
        if last := outcome.carry.get(_LAST_GIVEN):
            store.delete_through(tx, run.job_id, int(last))
            tx.jobs.carry(run.job_id, _LAST_GIVEN, b"")


def _is_gathered_anyway(attempt: Attempt, given: Input) -> bool:
    """The output that has started this run by `after` may be one of its items too."""
    row = attempt.runtime.ledger.jobs.named(given.job or "")
    is_source = bool(row and row.spec and gathers(attempt.job, row.job()))
    return is_source and not isinstance(given, Item)
