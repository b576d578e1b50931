"""What `status`, `why` and `doctor` say about approvals."""

from collections.abc import Iterable, Iterator
from typing import Any

from runner.base.times import iso, wall_time
from runner.features.approvals import questions, store
from runner.features.approvals.hooks import DENIED_CODE, EXPIRED_CODE
from runner.features.approvals.plugin import rule_of, targets_of
from runner.ledger.database import Ledger
from runner.model.job import Job
from runner.model.lifecycle import LIVE
from runner.model.problem import Problem
from runner.model.run import Reason
from runner.model.settings import Settings
from runner.registry.validate import Registry
from runner.secrets import Secrets
from runner.views.hooks import Advice, ViewHooks
from runner.views.story import Story
from runner.views.warnings import unsendable

_ADVICE = {
    DENIED_CODE: Advice(None, "`runner run {job}` asks again."),
    EXPIRED_CODE: Advice(None, '`runner run {job}` asks again. Raise "expires" for more time.'),
}


def listed(ledger: Ledger) -> Iterator[dict[str, Any]]:
    """The elements of `approvals --json`."""
    for question in questions.waiting(ledger):
        run = ledger.runs.get(question.run)
        job = ledger.jobs.of_run(run)
        times = {"slot": run.slot, "asked_at": question.asked_at, "expires_at": question.expires_at}
        about = {"id": run.id, "job": job.name, "before": question.before, "question": question.id}
        shown = {key: iso(int(at), job.zone) for key, at in times.items()}
        yield about | shown | {"text": question.text}


class ApprovalViews(ViewHooks):
    advice = _ADVICE

    def status(
        self, ledger: Ledger, settings: Settings, now: float
    ) -> tuple[dict[str, Any], list[str]]:
        return {"approvals": list(listed(ledger))}, []

    def explain(self, story: Story, ledger: Ledger) -> None:
        if not (story.run and story.row and story.job):
            return
        run_id = story.run["id"]
        if story.run["reason_code"] == Reason.OVERLAP:  # It was skipped for the run that waits.
            run_id = next((each.id for each in ledger.runs.live(story.row.id)), run_id)
        question = store.latest_of(ledger, run_id)
        if question and question.decision == store.APPROVED:
            story.say(f"Run {run_id} was {questions.in_words(question)}.")
        elif question and not question.decision and ledger.runs.get(run_id).status in LIVE:
            how = f"`runner approve {run_id}` or `runner deny {run_id}`"
            story.advice = [f"Read it in `runner approvals`, then {how}."]
            until = wall_time(question.expires_at, story.job.zone)
            story.say(f"Run {run_id} needs approval by {until}, or counts as refused.")

    def check_job(self, job: Job, registry: Registry, secrets: Secrets) -> Iterable[Problem]:
        own = [each for each in _asked(job, registry) if each not in job.alert]
        return unsendable("approval", own, registry, secrets)

    def targets(self, registry: Registry) -> Iterable[str]:
        return [target for job in registry.jobs if job.enabled for target in _asked(job, registry)]


def _asked(job: Job, registry: Registry) -> tuple[str, ...]:
    rule = rule_of(job)
    return targets_of(job, rule, registry.settings, registry.plugins) if rule else ()
