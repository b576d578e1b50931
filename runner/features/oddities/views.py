"""A job that is only ever skipped, and a run that is unlike the job's others."""

from collections.abc import Callable, Iterator

from runner.base.times import format_duration
from runner.features.oddities import store
from runner.features.oddities.outliers import usual_if_far
from runner.ledger.database import Ledger
from runner.ledger.jobs import JobRow
from runner.model.job import Job
from runner.views.hooks import ODD_AFTER, ViewHooks, view_hooks

MOST_JOBS = 250  # Reading the runs of every job would take seconds in a very large home.
# For each measure: the least difference that matters, and how a value is put in words.
_MEASURES: dict[str, tuple[float, Callable[[float], str]]] = {
    "took": (5, format_duration),
    "cost": (0.01, "${:,.4f}".format),
    "printed": (200, "{:,.0f} bytes".format),
}


class Oddities(ViewHooks):
    def oddities(
        self, ledger: Ledger, jobs: list[tuple[JobRow, Job]], now: float
    ) -> Iterator[tuple[str, str]]:
        if len(jobs) > MOST_JOBS:
            latest = store.jobs_with_newest_entries(ledger, MOST_JOBS)
            jobs = [(row, job) for row, job in jobs if row.id in latest]
        for row, job in jobs:
            for text in (*_only_skipped(ledger, row), *_outliers(ledger, row, job)):
                yield job.name, text


def _only_skipped(ledger: Ledger, row: JobRow) -> Iterator[str]:
    if last := store.last_skip_after(ledger, row.id, row.last_result or 0):
        first = store.first_skip_after(ledger, row.id, row.last_result or 0, row.active_since or 0)
        if first and last["slot"] - first >= ODD_AFTER:
            yield f"only skipped for {format_duration(last['slot'] - first)}: {last['reason']}"


def _outliers(ledger: Ledger, row: JobRow, job: Job) -> Iterator[str]:
    if not (columns := store.successes_like_the_last(ledger, row.id)):
        return
    ids, seconds, sizes = map(list, columns)
    costs = {k: v for each in view_hooks() for k, v in each.costs_of_runs(ledger, job, ids).items()}
    series = {"took": seconds, "cost": list(map(costs.get, ids)), "printed": sizes}
    for verb, values in series.items():
        least, in_words = _MEASURES[verb]
        known = [each for each in values if each is not None]
        if values[0] is not None and (usual := usual_if_far(known, least)) is not None:
            yield f"run {ids[0]} {verb} {in_words(known[0])}, against a usual {in_words(usual)}"
