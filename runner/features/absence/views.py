"""What `status`, `why` and `validate` say about a job that has long had no success or output."""

import time
from collections.abc import Iterator
from itertools import islice, pairwise

from runner.base.times import format_duration
from runner.features.absence.deadlines import FIELDS, OUTPUT, deadlines
from runner.ledger.database import Ledger
from runner.ledger.jobs import JobRow, JobState
from runner.model.job import Job
from runner.model.problem import Problem
from runner.model.slots import upcoming
from runner.registry.validate import Registry
from runner.secrets import Secrets
from runner.views.hooks import Ailment, ViewHooks
from runner.views.story import Story

_SLOTS_COMPARED = 200


class AbsenceViews(ViewHooks):
    def ailments(
        self, ledger: Ledger, jobs: list[tuple[JobRow, Job]], now: float
    ) -> Iterator[Ailment]:
        for row, job in jobs:
            if missed := [each for each in deadlines(row, job) if each.at <= now]:
                yield Ailment(job.name, "stale", missed[0].in_words(now))

    def explain(self, story: Story, ledger: Ledger) -> None:
        row, job, now = story.row, story.job, story.now
        if not (row and job and job.enabled and row.state == JobState.ACTIVE and story.at is None):
            return
        for deadline in (each for each in deadlines(row, job) if each.at <= now):
            advice = "`runner history {job}` shows its runs since then."
            advice += " Its source may have died." * (deadline.of == OUTPUT)
            story.say(f"It has had {deadline.in_words(now)}.", advice)

    def check_job(self, job: Job, registry: Registry, secrets: Secrets) -> Iterator[Problem]:
        for field in (each for each in FIELDS.values() if each.of(job)):
            slots = islice(upcoming(job, int(time.time())), _SLOTS_COMPARED)
            gap = max((later - earlier for earlier, later in pairwise(slots)), default=0)
            if gap >= field.of(job):
                longest = format_duration(gap)
                yield Problem(field.name, f"will alert without cause: slots are {longest} apart")
