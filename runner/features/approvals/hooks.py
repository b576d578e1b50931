"""Holding a run until its question has been answered."""

from collections.abc import Iterator
from typing import Any

from runner.base.times import iso
from runner.engine.attempt import Attempt, AttemptEnded
from runner.engine.hooks import EngineHooks
from runner.engine.runtime import Runtime
from runner.features.approvals import questions, store
from runner.features.approvals.plugin import APPROVAL, Rule, rule_of, targets_of
from runner.features.approvals.store import APPROVED, DENIED, EXPIRED, WITHDRAWN, Question
from runner.ledger.database import Ledger, Transaction
from runner.ledger.jobs import JobRow
from runner.model.decisions import Hold, Skip, Wake
from runner.model.lifecycle import LIVE, Status
from runner.model.message import PendingMessage
from runner.model.run import Outcome, Result, Run
from runner.model.slots import RUN, Verdict

HOLDER = "approval"
DENIED_CODE, EXPIRED_CODE = "denied", "approval_expired"


class Approvals(EngineHooks):
    def prepare(self, attempt: Attempt) -> None:
        """A refusal needs no further look at the gates. Otherwise the run gets what was shown."""
        run, inputs = attempt.run, attempt.context.inputs
        may_have_asked = run.held_by or run.attempt > 1
        question = store.latest_of(attempt.runtime.ledger, run.id) if may_have_asked else None
        if not (question and question.before == "run"):
            return
        if skip := _refusal(attempt, question):
            raise AttemptEnded(Outcome(Status.SKIPPED, skip.code, skip.reason))
        shown = {each.job: each for each in question.inputs}
        places = {each.job: place for place, each in enumerate(inputs)}
        for name in {*attempt.job.after, *attempt.job.context_from} & shown.keys() & places.keys():
            inputs[places[name]] = shown[name]

    def consent(self, attempt: Attempt, result: Result | None) -> Skip | Hold | None:
        job, run, stage = attempt.job, attempt.run, "deliver" if result else "run"
        if not (APPROVAL.of(job) or run.held_by or run.attempt > 1):
            return None
        if attempt.is_admitted and job.agent == "builtin":  # Nothing real is going to run.
            return None
        rule, asked = rule_of(job), store.latest_of(attempt.runtime.ledger, run.id)
        asked = asked if asked and asked.before == stage else None
        if not (asked or (rule and rule.before == stage)):  # To remove the field approves nothing.
            return None
        if asked and (skip := _refusal(attempt, asked)):
            return skip

        from runner.features.approvals.subject import subject_of

        subject, rule = subject_of(attempt, result), rule or Rule("deliver" if result else "run")
        if asked and asked.covers == subject.digest and asked.decision == APPROVED:
            return None
        is_same = asked and asked.covers == subject.digest
        now, context = attempt.runtime.clock.now(), attempt.context
        question = Question(
            *(run.id, stage, subject.digest, subject.files, subject.text),
            targets=targets_of(job, rule, context.settings, context.plugins),
            asked_at=now,
            expires_at=asked.expires_at if asked and is_same else _expiry(rule, run, now),
            inputs=[] if result else context.inputs,
        )
        is_audience = result and job.alert_is_borrowed and not rule.ask
        shown = questions.Shown(subject.text, subject.attachments)
        attempt.notes[HOLDER] = question, questions.WITHHELD if is_audience else shown
        return Hold(f"it waits for approval, as run {run.id}", question.expires_at, HOLDER)

    def run_held(self, runtime: Runtime, tx: Transaction, attempt: Attempt) -> None:
        if HOLDER not in attempt.notes:
            return
        question, shown = attempt.notes[HOLDER]
        earlier = store.latest_of(tx, question.run)
        if earlier and earlier.covers == question.covers:
            earlier.files = question.files
            store.save(tx, earlier)
            if earlier.decision:  # It came while we looked.
                tx.runs.wake(question.run)
            return
        if earlier and earlier.decision == DENIED:
            tx.runs.wake(question.run)
            return
        if earlier and not earlier.decision:
            earlier.reason = "the job or its input has changed"
            questions.close(runtime, tx, earlier, WITHDRAWN)
        questions.ask(runtime, tx, question, shown, is_repeat=bool(earlier))

    def overlap_verdict(self, tx: Transaction, earlier: Run, now: float) -> Verdict | None:
        """A run whose question has expired is about to end, and must not cost the next slot."""
        question = store.latest_of(tx, earlier.id) if earlier.held_by == HOLDER else None
        return RUN if question and not question.decision and now >= question.expires_at else None

    def job_changed(self, tx: Transaction, row: JobRow) -> None:
        for run in tx.runs.live(row.id):
            if run.held_by == HOLDER:
                tx.runs.wake(run.id)

    def poll(self, runtime: Runtime) -> Iterator[Wake]:
        """Looks for a script that has changed, and for a run that has ended without an answer."""
        for question in store.all_open(runtime.ledger):
            from runner.features.approvals.files import state_of

            has_changed = any(state_of(path) != state for path, state in question.files.items())
            if has_changed or runtime.ledger.runs.get(question.run).status not in LIVE:
                with runtime.ledger.transaction() as tx:
                    _look_again(runtime, tx, question.id)
            yield from (Wake(path=path) for path in question.files)

    def message_posted(
        self,
        runtime: Runtime,
        tx: Transaction,
        message: PendingMessage,
        inbox: str | None,
        receipt: dict[str, Any],
    ) -> None:
        number = message.content.topic.removeprefix(questions.TOPIC)
        if number.isdigit() and (question := store.by_id(tx, int(number))):
            question.receipts.append((message.target, receipt))
            store.save(tx, question)
            if question.decision:
                questions.show_result(runtime, tx, question, message.target, receipt)

    def describe_run(self, ledger: Ledger, run_id: int) -> dict[str, Any]:
        if not (question := store.latest_of(ledger, run_id)):
            return {"approval": None}
        facts = {key: getattr(question, key) for key in ("decision", "by", "via", "reason")}
        at = question.decided_at and iso(question.decided_at, ledger.settings().zone)
        return {"approval": {"before": question.before, **facts, "at": at}}


def _expiry(rule: Rule, run: Run, now: float) -> float:
    """From the slot, so that a daily job's question is out of the way of its next run."""
    return (run.slot if 0 <= now - run.slot < rule.expires / 2 else now) + rule.expires


def _refusal(attempt: Attempt, question: Question) -> Skip | None:
    """A denial counts as handled, and so lets the checkpoint move. An expiry must not."""
    runtime = attempt.runtime
    if not question.decision and runtime.clock.now() >= question.expires_at:
        with runtime.ledger.transaction() as tx:
            question = store.by_id(tx, question.id) or question
            if not question.decision:
                questions.close(runtime, tx, question, EXPIRED)
    if question.decision == EXPIRED:
        reason = "nobody decided before the approval expired, which counts as a refusal"
        raise AttemptEnded(Outcome(Status.SKIPPED, EXPIRED_CODE, reason))
    return Skip(questions.in_words(question), DENIED_CODE) if question.decision == DENIED else None


def _look_again(runtime: Runtime, tx: Transaction, question_id: int) -> None:
    question = store.by_id(tx, question_id)
    if not question or question.decision:
        return
    if (status := tx.runs.get(question.run).status) in LIVE:
        tx.runs.wake(question.run)
    else:
        question.reason = f"the run is {status}"
        questions.close(runtime, tx, question, WITHDRAWN)
