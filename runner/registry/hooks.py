"""How a feature takes part in reading the registry: by a subclass in its `fields.py`."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any

from runner.model.job import Job
from runner.model.problem import Problem
from runner.model.settings import Settings
from runner.plugins.catalog import Catalog
from runner.plugins.features import feature_hooks
from runner.plugins.fields import JobField, Setting
from runner.registry.entry import Entry

Written = dict[str, Any]


class RegistryHooks:
    """`values` are the fields that have been read so far, which a hook may change."""

    job_fields: tuple[JobField, ...] = ()
    settings: tuple[Setting, ...] = ()
    link_fields: tuple[str, ...] = ()  # The job fields that hold names of other jobs.

    def complete_settings(self, values: dict[str, Any], plugins: Catalog) -> Iterable[Problem]:
        return ()

    def work_fields(self, values: dict[str, Any]) -> tuple[str, ...]:
        """The fields that give a job without an executor something to do, the usual one first."""
        return ()

    def complete_job(
        self, values: dict[str, Any], settings: Settings, plugins: Catalog
    ) -> Iterable[Problem]:
        return ()

    def check_links(self, jobs: Mapping[str, Job]) -> Iterable[tuple[str, Problem]]:
        """Yields each mistake in `link_fields` with its job. `jobs` includes the invalid ones."""
        return ()

    def apply_time(self, entries: list[Entry], now: float) -> Iterable[int]:
        """Changes the entries whose meaning depends on the time. Returns when it changes."""
        return ()

    def enabled_set(
        self, job: Written, defaults: Written, is_in_force: Callable[[JobField], bool]
    ) -> None:
        """A command sets `enabled` of this job, which a hook may change further."""

    def derive_settings(self, jobs: list[Job]) -> dict[str, Any]:
        """Facts about all jobs, the invalid too, for workers, which do not read the registry."""
        return {}


@cache
def registry_hooks() -> list[RegistryHooks]:
    return feature_hooks("fields", RegistryHooks)


def link_fields() -> set[str]:
    return {name for feature in registry_hooks() for name in feature.link_fields}
