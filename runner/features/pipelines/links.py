"""Checks of what jobs say about each other."""

from collections.abc import Iterator, Mapping

from runner.base.errors import did_you_mean
from runner.model.job import Job
from runner.model.problem import Problem


def link_problems(job: Job, jobs: Mapping[str, Job]) -> Iterator[Problem]:
    """`jobs` includes the invalid ones: a typo upstream is not this job's mistake."""
    sources = [name for name in job.context_from if name != "self"]
    for field, names in (("after", job.after), ("context_from", sources)):
        for name in names:
            if name not in jobs:
                yield Problem(field, f'there is no job "{name}"{did_you_mean(name, jobs)}')
    if cycle := _cycle(job, jobs):
        yield Problem("after", f"is a cycle: {' after '.join(cycle)}")


def _cycle(start: Job, jobs: Mapping[str, Job]) -> list[str] | None:
    reached_from: dict[str, str] = {}
    frontier = [start.name]
    for name in frontier:  # It grows as jobs are reached.
        for earlier in jobs[name].after if name in jobs else ():
            if earlier not in reached_from:
                reached_from[earlier] = name
                frontier.append(earlier)
    if start.name not in reached_from:
        return None
    path = [start.name, reached_from[start.name]]
    while path[-1] != start.name:
        path.append(reached_from[path[-1]])
    return path[::-1]


def dependants(jobs: list[Job]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for job in jobs:
        for earlier in job.after:
            found.setdefault(earlier, []).append(job.name)
    return found
