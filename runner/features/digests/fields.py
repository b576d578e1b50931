"""A digest as a part of the registry: it needs no script, and it names other jobs."""

from collections.abc import Iterator, Mapping
from typing import Any

from runner.base.errors import did_you_mean
from runner.features.digests.plugin import DIGEST_OF, TAG
from runner.model.job import Job
from runner.model.problem import Problem
from runner.registry.hooks import RegistryHooks


class DigestFields(RegistryHooks):
    link_fields = (DIGEST_OF.name,)

    def work_fields(self, values: dict[str, Any]) -> tuple[str, ...]:
        return (DIGEST_OF.name,) if values.get(DIGEST_OF.name) else ()

    def check_links(self, jobs: Mapping[str, Job]) -> Iterator[tuple[str, Problem]]:
        for job in jobs.values():
            named = DIGEST_OF.of(job, ())
            if named and job.name not in named and _feeds_itself(job, jobs):
                yield job.name, Problem(DIGEST_OF.name, "is a cycle")
            for name in [each for each in named if not (each in jobs or each.startswith(TAG))][:3]:
                message = f'there is no job "{name}"{did_you_mean(name, jobs)}'
                yield job.name, Problem(DIGEST_OF.name, message)


def _feeds_itself(digest: Job, jobs: Mapping[str, Job]) -> bool:
    reached, frontier = set[str](), [digest]
    for job in frontier:  # It grows as jobs are reached.
        new = {name for name in DIGEST_OF.of(job, ()) if name in jobs} - reached
        reached |= new
        frontier += map(jobs.__getitem__, new)
    return digest.name in reached
