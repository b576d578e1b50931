"""Where a script meets its job's runs. The rest is imported only for a job that has a prompt."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

import msgspec

from runner.engine.attempt import Attempt, StepOutput
from runner.engine.hooks import EngineHooks, Trouble, features
from runner.engine.runtime import Runtime
from runner.features.graduation import store
from runner.features.graduation.state import NOTE, Cost, Note, Script, Verdict
from runner.ledger.database import Ledger, Transaction
from runner.ledger.jobs import JobRow, JobState
from runner.model.job import Job
from runner.model.run import Outcome, Run


class Graduating(EngineHooks):
    def around_judge(self, attempt: Attempt, judge: Callable[[], StepOutput]) -> StepOutput:
        from runner.features.graduation.digests import prompt_digest

        attempt.notes[NOTE] = note = Note(prompt_digest(attempt.runtime.home, attempt.job))
        script = store.of_job(attempt.runtime.ledger, attempt.run.job_id).script
        if not script or attempt.run.has_overrides:
            return judge()
        from runner.features.graduation.answering import answer

        return answer(attempt, judge, script, note)

    def worked(self, attempt: Attempt) -> None:
        if note := attempt.notes.get(NOTE):
            note.detail = attempt.secrets.redactor.text(note.detail)
            attempt.steps.logs[NOTE] = msgspec.json.encode(note).decode()

    def run_ended(
        self, runtime: Runtime, tx: Transaction, run: Run, job: Job, outcome: Outcome
    ) -> None:
        note = msgspec.json.decode(outcome.logs[NOTE], type=Note) if NOTE in outcome.logs else None
        if not (note and note.verdict):
            return
        from runner.features.graduation.digests import digest_of, follow_edit

        graduation = store.of_job(tx, run.job_id)
        if not (script := graduation.script):
            return
        follow_edit(script, digest_of(runtime.home, job, script.path))
        if note.verdict is Verdict.ANSWERED:
            store.add_saving(tx, run.job_id, today(runtime), 1, note.saved or Cost())
        if note.digest == script.digest:
            _count(runtime, tx, run, job, script, note.verdict)
        store.save(tx, run.job_id, graduation)

    def job_changed(self, tx: Transaction, row: JobRow) -> None:
        if row.state == JobState.REMOVED:  # A new job has taken its name.
            store.delete(tx, row.id)

    def describe_run(self, ledger: Ledger, run_id: int) -> dict[str, Any]:
        if not ((note := store.note_of(ledger, run_id)) and note.verdict):
            return {"script": None}
        stage = "promoted" if note.was_promoted else "shadow"
        return {
            "script": {"verdict": note.verdict.value, "stage": stage, "in_words": note.in_words()}
        }


def today(runtime: Runtime) -> str:
    return datetime.fromtimestamp(runtime.clock.now(), runtime.settings.zone).date().isoformat()


def _count(
    runtime: Runtime, tx: Transaction, run: Run, job: Job, script: Script, verdict: Verdict
) -> None:
    has_no_answer = verdict in (Verdict.DECLINED, Verdict.FAILED)
    script.fallbacks = script.fallbacks + 1 if has_no_answer else 0
    if verdict is Verdict.ANSWERED:
        script.unchecked += 1
    elif verdict is Verdict.AGREED:
        script.agreed, script.unchecked = script.agreed + 1, 0
    elif verdict is Verdict.DISAGREED:
        if script.is_promoted:
            _alert_once(runtime, tx, run, job)
        script.start_over(f"it disagreed with the model in run {run.id}")


def _alert_once(runtime: Runtime, tx: Transaction, run: Run, job: Job) -> None:
    text = (
        f"is answered by its model again: its script disagreed in a spot check (run {run.id}), "
        "and the model's answer was used"
    )
    trouble = Trouble(f"demoted {run.job_id}", f'"{job.name}"', text, job)
    for feature in features():
        feature.trouble_began(runtime, tx, trouble)
        feature.trouble_ended(runtime, tx, trouble.key, None)
