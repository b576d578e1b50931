"""What `list`, `why`, `status` and `validate` say about triggers."""

from collections.abc import Iterator
from importlib.util import find_spec
from types import MappingProxyType

import msgspec

from runner.base.extras import missing_extra
from runner.features.events import failures, store
from runner.features.events.hooks import FAULTS, FILE_CHANGED
from runner.features.events.plugin import TRIGGERS, patterns_of, secret_names_of
from runner.ledger.database import Ledger
from runner.ledger.jobs import JobRow
from runner.model.job import Job
from runner.model.lifecycle import FAILURES
from runner.model.problem import Problem
from runner.registry.validate import Registry
from runner.secrets import Secrets
from runner.views.hooks import Advice, Ailment, ViewHooks
from runner.views.story import Story


class EventViews(ViewHooks):
    advice = MappingProxyType({FILE_CHANGED: Advice(None, "A file runs once it stays the same.")})
    causes = MappingProxyType(
        {"trigger": "by `runner trigger`", "file": "by a file", "webhook": "by a webhook"}
    )

    def starts(self, job: Job) -> str | None:
        ways = [f"for each file {pattern}" for pattern in patterns_of(job)]
        return "; ".join(ways + ["on a webhook"] * bool(secret_names_of(job))) or None

    def ailments(
        self, ledger: Ledger, jobs: list[tuple[JobRow, Job]], now: float
    ) -> Iterator[Ailment]:
        faults, failed = ledger.memory(FAULTS), failures.failed_runs(ledger)
        for row, job in jobs if faults or failed else ():
            if (run_ids := failed.get(row.id)) and run_ids != [row.last_result]:
                yield Ailment(job.name, "flagged", f'"{job.name}" {failures.in_words(run_ids)}.')
            if job.name in faults:
                yield Ailment(job.name, "flagged", f'"{job.name}" {faults[job.name]}.')

    def explain(self, story: Story, ledger: Ledger) -> None:
        if story.run and story.run["trigger"] in self.causes:
            key = msgspec.json.decode(ledger.runs.payload(story.run["id"]) or b"{}").get("key")
            story.say(f'Its event has the key "{key}".')
            if story.run["status"] in FAILURES:
                again = f"`runner retry {story.run['id']}`"
                story.advice = [each.replace("`runner run {job}`", again) for each in story.advice]
        if not (story.row and story.at is None):
            return
        if (waiting := store.waiting(ledger, story.row.id)[0]) > 1:
            story.say(f"{waiting:,} events have yet to be dealt with, one after the other.")

    def check_job(self, job: Job, registry: Registry, secrets: Secrets) -> Iterator[Problem]:
        for name in secret_names_of(job):
            if not secrets.get(name):
                yield Problem(TRIGGERS.name, f"webhooks will be refused: .env has no {name}")
            if not find_spec("waitress"):
                yield Problem(TRIGGERS.name, f"`runner listen`: {missing_extra('listen')}")
