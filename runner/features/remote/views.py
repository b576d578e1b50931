"""What `status` and `why` say about queues."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from runner.base.home import Home
from runner.engine.history import entry_of
from runner.features.remote.reasons import QUEUE_TROUBLES, RemoteReason, RemoteTrigger
from runner.features.remote.store import HOST_LOCK
from runner.ledger.database import Ledger
from runner.ledger.jobs import JobRow
from runner.model.job import Job
from runner.model.run import Reason
from runner.model.settings import Settings
from runner.views.hooks import Advice, Ailment, ViewHooks
from runner.views.story import Story

_ADVICE: dict[str, Advice] = {
    RemoteReason.WORKER_LOST: Advice(
        "worker", "Look at its host, whose `runner history` may know. It is not retried."
    ),
    RemoteReason.WORKER_SILENT: Advice(
        "worker", "Look at its host. `runner cancel --force {job}` writes the run off."
    ),
    RemoteReason.NO_WORKER: Advice(
        "queue", "Start `runner worker` on its host. `runner doctor` lists who listens."
    ),
    RemoteReason.QUEUE_DOWN: Advice(
        "queue", "`runner doctor` tries it. If it is gone for good, `runner cancel --force {job}`."
    ),
    RemoteReason.UNHEARD: Advice(
        None, "It runs or is skipped as soon as its queue has been asked."
    ),
}
_CAUSES: dict[str, str] = {RemoteTrigger.GUEST: "for another home"}


class RemoteViews(ViewHooks):
    advice = _ADVICE
    causes = _CAUSES

    def status(
        self, ledger: Ledger, settings: Settings, now: float
    ) -> tuple[dict[str, Any], list[str]]:
        held_up, sentences = ledger.runs.waiting_for(*QUEUE_TROUBLES), []
        for code, number in Counter(run.reason_code or "" for run in held_up).items():
            runs = "run is held up by its" if number == 1 else "runs are held up by their"
            sentences.append(f"{number} {runs} queue: {QUEUE_TROUBLES[code]}.")
        return {"held_up": [entry_of(ledger, run.id) for run in held_up]}, sentences

    def ailments(
        self, ledger: Ledger, jobs: list[tuple[JobRow, Job]], now: float
    ) -> Iterator[Ailment]:
        runs = (entry_of(ledger, run.id) for run in ledger.runs.waiting_for(*QUEUE_TROUBLES))
        for job, reason in {each["job"]: each["reason"] for each in runs if each}.items():
            yield Ailment(job, "held up", reason)

    def needs_no_ticks(self, home: Home) -> bool:
        """The lock's file exists if `runner worker` has ever run in this home."""
        return (home.locks / f"{HOST_LOCK}.lock").exists()

    def explain(self, story: Story, ledger: Ledger) -> None:
        """A slot is skipped for the run before it, and that run may wait for a queue."""
        if story.row and story.run and story.run["reason_code"] == Reason.OVERLAP:
            for run in ledger.runs.live(story.row.id)[:1]:
                if run.reason_code in QUEUE_TROUBLES:
                    story.step, advice = _ADVICE[run.reason_code]
                    story.advice = [advice]
                    cause = QUEUE_TROUBLES[run.reason_code]
                    story.say(f"Run {run.id} is held up by its queue: {cause}.")

    def runs_elsewhere(self, job: Job) -> str | None:
        return f'a host of the queue "{job.queue}"' if job.queue else None
