"""Checks of what jobs say about each other."""

from collections import Counter
from collections.abc import Iterator, Mapping

from runner.base.errors import did_you_mean
from runner.model.job import Job
from runner.model.problem import Problem

# Each hint, and each cycle that is spelt out, takes a search of all jobs.
_EXPLAINED = 10


def link_problems(jobs: Mapping[str, Job]) -> Iterator[tuple[str, Problem]]:
    """Yields a job's name with each. `jobs` includes the invalid ones, so a typo stops one job."""
    for at, (job, field, name) in enumerate(_unknown_links(jobs)):
        hint = did_you_mean(name, jobs) if at < _EXPLAINED else ""
        yield job, Problem(field, f'there is no job "{name}"{hint}')
    for at, name in enumerate(_on_cycles(jobs)):
        path = f": {' after '.join(_cycle(name, jobs))}" if at < _EXPLAINED else ""
        yield name, Problem("after", f"is a cycle{path}")


def _unknown_links(jobs: Mapping[str, Job]) -> Iterator[tuple[str, str, str]]:
    for job in jobs.values():
        sources = [name for name in job.context_from if name != "self"]
        for field, names in (("after", job.after), ("context_from", sources)):
            yield from ((job.name, field, name) for name in names if name not in jobs)


def _on_cycles(jobs: Mapping[str, Job]) -> list[str]:
    """Kosaraju's algorithm, which finds the groups of jobs that all come after each other."""
    earlier = {name: list(job.after) for name, job in jobs.items() if job.after}
    later, seen = dependants(list(jobs.values())), set[str]()
    order = [each for name in earlier for each in _finishing_order(name, earlier, seen)]
    seen.clear()
    group = {each: name for name in order[::-1] for each in _finishing_order(name, later, seen)}
    sizes = Counter(group.values())
    return [name for name in earlier if sizes[group[name]] > 1 or name in earlier[name]]


def _finishing_order(start: str, links: Mapping[str, list[str]], seen: set[str]) -> Iterator[str]:
    """A depth-first search without recursion, since a chain may be thousands of jobs long."""
    path = [] if start in seen else [(start, iter(links.get(start, ())))]
    seen.add(start)
    while path:
        if (name := next((each for each in path[-1][1] if each not in seen), None)) is None:
            yield path.pop()[0]
        else:
            seen.add(name)
            path.append((name, iter(links.get(name, ()))))


def _cycle(start: str, jobs: Mapping[str, Job]) -> list[str]:
    reached_from: dict[str, str] = {}
    frontier = [start]
    for name in frontier:  # It grows as jobs are reached.
        for earlier in jobs[name].after if name in jobs else ():
            if earlier not in reached_from:
                reached_from[earlier] = name
                frontier.append(earlier)
    path = [start, reached_from[start]]
    while path[-1] != start:
        path.append(reached_from[path[-1]])
    return path[::-1]


def dependants(jobs: list[Job]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for job in jobs:
        for earlier in job.after:
            found.setdefault(earlier, []).append(job.name)
    return found
