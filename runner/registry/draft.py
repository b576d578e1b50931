"""The registry's document while a command edits it."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from runner.base.errors import RunnerError
from runner.base.files import write_atomically
from runner.base.home import Home
from runner.ledger.database import Transaction
from runner.plugins.catalog import Catalog
from runner.plugins.fields import JobField
from runner.registry.hooks import link_fields, registry_hooks
from runner.registry.validate import Registry, no_such_job, validate


class Draft:
    """Whatever an edit does not touch stays as it is."""

    result: Registry  # Set once the edit is saved.

    def __init__(self, document: dict[str, Any], home: Home) -> None:
        self._home = home
        self.document = document
        self.must_be_valid: set[str] = set()
        self.must_have_a_slot: set[str] = set()
        self.added: list[str] = []
        self.checkpoints_to_reset: list[str] = []
        self.also: list[Callable[[Transaction], object]] = []  # Committed together with the edit.
        self.renames: list[tuple[str, str]] = []

    def add(self, job: dict[str, Any]) -> None:
        self._require_free(job["name"])
        self.document["jobs"].append(job)
        self.must_be_valid.add(job["name"])
        self.added.append(job["name"])

    def one(self, name: str) -> dict[str, Any]:
        """The job as written, to be changed in place."""
        job, *twins = self.all(name)
        if twins:
            raise RunnerError(f'several jobs are named "{name}"; rename one in registry.json')
        self.must_be_valid.add(name)
        return job

    def rename(self, old: str, new: str) -> None:
        if new != old:
            self._require_free(new)
            self.one(old)["name"] = new
            self.must_be_valid.add(new)
            for job in [self.document.get("defaults"), *self.document["jobs"]]:
                _rename_links(job, old, new)
            self.renames.append((old, new))

    def remove(self, name: str) -> None:
        gone = set(map(id, self.all(name)))
        self.document["jobs"] = [job for job in self.document["jobs"] if id(job) not in gone]

    def dependants_of(self, name: str) -> list[str]:
        """The jobs that name this one."""
        shared = self.defaults
        named = ((name_of(job), job) for job in self.document["jobs"])
        return [own for own, job in named if own and name in _links(shared | job)]

    def set_enabled(self, name: str, enabled: bool) -> None:
        for job in self.all(name):
            job["enabled"] = enabled
            for feature in registry_hooks():
                feature.enabled_set(job, self.defaults, self.is_in_force)
        if enabled:
            self.must_be_valid.add(name)

    def is_in_force(self, field: JobField) -> bool:
        """False if a plugin has taken its name."""
        return self.plugins.of(JobField).get(field.name) is field

    def zone_of(self, job: dict[str, Any]) -> ZoneInfo:
        trial = validate(self.document | {"jobs": [job]}, self._home)
        return (trial.entries[0].as_read or trial.settings).zone

    @cached_property
    def plugins(self) -> Catalog:
        return validate(self.document | {"jobs": []}, self._home).plugins

    @property
    def defaults(self) -> dict[str, Any]:
        defaults = self.document.get("defaults")
        return defaults if isinstance(defaults, dict) else {}

    def has(self, name: str) -> bool:
        return name in map(name_of, self.document["jobs"])

    def all(self, name: str) -> list[dict[str, Any]]:
        jobs = self.document["jobs"]
        if found := [job for job in jobs if name_of(job) == name]:
            return found
        raise no_such_job(name, list(filter(None, map(name_of, jobs))))

    def _require_free(self, name: str) -> None:
        if self.has(name):
            raise RunnerError(f'there is already a job "{name}"; change it with `runner edit`')


def _links(job: dict[str, Any]) -> list[str]:
    values = (job.get(field) for field in link_fields())
    names = (name for value in values for name in (value if isinstance(value, list) else [value]))
    return [name.strip() for name in names if isinstance(name, str)]


def _rename_links(job: Any, old: str, new: str) -> None:
    for field in link_fields() & set(job if isinstance(job, dict) else ()):
        if isinstance(names := job[field], list):
            job[field] = [new if name == old else name for name in names]
        elif names == old:
            job[field] = new


def name_of(job: Any) -> str | None:
    name = job.get("name") if isinstance(job, dict) else None
    return name.strip() if isinstance(name, str) else None


def back_up(home: Home, file: Path | None = None) -> Path:
    """Copies the registry, or another file of the home's, to var/backups/."""
    file = file or home.registry
    folder = home.new_backup_folder()
    write_atomically(folder / file.name, file.read_bytes())
    return folder / file.name
