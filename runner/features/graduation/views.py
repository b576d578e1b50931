"""What `show`, `why`, `status`, `costs` and a dry run say about a job's script."""

from collections.abc import Iterator
from contextlib import suppress
from types import MappingProxyType
from typing import Any

from runner.base.errors import EXPECTED
from runner.base.home import Home
from runner.base.text import count
from runner.features.graduation import store
from runner.features.graduation.digests import digest_of, follow_edit
from runner.features.graduation.state import SHADOW_RUNS, SPOT_CHECK_EVERY, Cost, Script, Verdict
from runner.ledger.database import Ledger
from runner.ledger.jobs import JobRow
from runner.model.job import Job
from runner.model.settings import Settings
from runner.plugins.context import Context
from runner.views.hooks import ViewHooks
from runner.views.story import Story

_MANY_FALLBACKS = 5


class GraduationViews(ViewHooks):
    causes = MappingProxyType({"graduation": "by `runner graduate`, to write a script"})

    def facts(self, home: Home, ledger: Ledger, row: JobRow, job: Job) -> dict[str, Any]:
        standing = standing_of(home, ledger, row, job)
        return {"graduation": standing} if standing else {}

    def preview_as_registered(self, context: Context) -> dict[str, Any]:
        home, job = Home(context.home), context.job
        if job.agent:
            with suppress(*EXPECTED), Ledger(home, read_only=True) as ledger:
                row = ledger.jobs.named(job.name)
                if standing := row and standing_of(home, ledger, row, job):
                    return {"graduation": standing["in_words"]}
        return {}

    def status(
        self, ledger: Ledger, settings: Settings, now: float
    ) -> tuple[dict[str, Any], list[str]]:
        return {"saved": self.savings(ledger, "", "9999")}, []

    def savings(self, ledger: Ledger, first_day: str, last_day: str) -> list[dict[str, Any]]:
        return store.savings_by_job(ledger, first_day, last_day)

    def explain(self, story: Story, ledger: Ledger) -> None:
        if not (story.row and story.run and (script := story.run["script"])):
            return
        if script["verdict"] == Verdict.ANSWERED:
            saved = _in_words(store.savings_of(ledger, story.row.id))
            story.say(f"Its script answered in the place of the model. In all, {saved}.")
        else:
            advice = f"`runner logs {{job}} --run {story.run['id']}` shows what each of them said."
            is_at_fault = script["verdict"] in (Verdict.DISAGREED, Verdict.FAILED)
            story.say(f"The model was asked, and {script['in_words']}.", advice * is_at_fault)

    def oddities(
        self, ledger: Ledger, jobs: list[tuple[JobRow, Job]], now: float
    ) -> Iterator[tuple[str, str]]:
        graduating = store.job_ids(ledger)
        for row, job in jobs:
            if not (script := row.id in graduating and _script_of(ledger, row, job)):
                continue
            if script.fallbacks >= _MANY_FALLBACKS:
                yield job.name, f"its script has left the last {script.fallbacks} runs to the model"
            elif (overdue := script.unchecked - SPOT_CHECK_EVERY + 1) >= _MANY_FALLBACKS:
                yield job.name, f"its model has failed the last {overdue} tries at a spot check"
            elif script.agreed >= SHADOW_RUNS and not script.is_promoted:
                yield job.name, "its script is ready; see `runner graduate`"


def standing_of(home: Home, ledger: Ledger, row: JobRow, job: Job) -> dict[str, Any] | None:
    if not (script := _script_of(ledger, row, job)):
        return None
    follow_edit(script, digest_of(home, job, script.path))
    saved = store.savings_of(ledger, row.id)
    is_ready = script.agreed >= SHADOW_RUNS
    return {
        "stage": "promoted" if script.is_promoted else "ready" if is_ready else "shadow",
        "script": script.path,
        "agreed": script.agreed,
        "saved": saved,
        "in_words": _stage_in_words(script) + f"; {_in_words(saved)}" * any(saved.values()),
    }


def _script_of(ledger: Ledger, row: JobRow, job: Job) -> Script | None:
    """None also while the job has no prompt or runs on another host, since it is not used then."""
    return store.of_job(ledger, row.id).script if job.agent and not job.queue else None


def _stage_in_words(script: Script) -> str:
    if script.is_promoted:
        return f"{script.path} answers first"
    since = f" since {script.setback}" if script.setback else ""
    if script.agreed >= SHADOW_RUNS:
        return f"{script.path} has agreed in {script.agreed} shadow runs, and can be promoted"
    return f"{script.path} is in shadow: {script.agreed} of {SHADOW_RUNS} runs have agreed{since}"


def _in_words(saved: dict[str, Any]) -> str:
    answered = f"it has answered {count(saved['runs'], 'run')}"
    tokens, usd = saved["tokens"], saved["usd"]
    if tokens <= 0 and (usd or 0) <= 0 and (tokens or usd):
        owed = Cost(-tokens, usd and -usd).in_words()
        return f"{answered}, and has yet to earn back {owed} of its writing"
    return f"{answered}, and saved {Cost(tokens, usd).in_words()}, net of its writing"
