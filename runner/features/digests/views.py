"""What `why`, `status`, `validate` and a dry run say about a digest."""

from collections.abc import Iterator
from typing import Any

from runner.base.times import format_duration
from runner.features.digests import store
from runner.features.digests.plugin import DIGEST_OF, TAG, gathers
from runner.ledger.database import Ledger
from runner.ledger.jobs import JobRow
from runner.model.job import Job
from runner.model.problem import Problem
from runner.plugins.context import Input
from runner.registry.validate import Registry
from runner.secrets import Secrets
from runner.views.hooks import ODD_AFTER, Feed, ViewHooks
from runner.views.story import Story


class DigestViews(ViewHooks):
    def explain(self, story: Story, ledger: Ledger) -> None:
        if story.row and story.at is None and (number := store.backlog(ledger, story.row.id)[0]):
            waits = "output waits" if number == 1 else "outputs wait"
            story.say(f"{number:,} {waits} for its next run.")

    def oddities(
        self, ledger: Ledger, jobs: list[tuple[JobRow, Job]], now: float
    ) -> Iterator[tuple[str, str]]:
        for row, job in jobs:
            number, oldest = store.backlog(ledger, row.id) if DIGEST_OF.of(job) else (0, None)
            if oldest and (row.succeeded_at or 0) - oldest >= ODD_AFTER:
                behind = format_duration(now - oldest)
                yield job.name, f"it is {behind} behind, with {number:,} outputs waiting"

    def links(self, registry: Registry, name: str) -> dict[str, Any]:
        job = registry.entry(name).job
        others = registry.jobs if job else []
        return {
            "digest_of": [each.name for each in others if job and gathers(job, each)],
            "digested_by": [each.name for each in others if job and gathers(each, job)],
        }

    def feeds(self, registry: Registry) -> Iterator[Feed]:
        jobs = registry.jobs
        for digest in filter(DIGEST_OF.of, jobs):
            yield from (Feed(e.name, digest.name, "gathers") for e in jobs if gathers(digest, e))

    def example_inputs(self, job: Job, time: str) -> list[Input]:
        return [Input(name, time, f"[each output of {name}]") for name in DIGEST_OF.of(job, ())]

    def check_job(self, job: Job, registry: Registry, secrets: Secrets) -> Iterator[Problem]:
        for name in (each for each in DIGEST_OF.of(job, ()) if each.startswith(TAG)):
            if not any(name.removeprefix(TAG) in each.tags for each in registry.jobs):
                yield Problem(DIGEST_OF.name, f'no job has the tag "{name.removeprefix(TAG)}"')
