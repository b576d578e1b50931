"""Changing `registry.json`. One lock is held from the read to the replacement."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from runner.errors import RunnerError
from runner.files import write_atomically
from runner.home import Home
from runner.locks import try_lock
from runner.registry.document import dump_document, parse_document, read_document
from runner.registry.model import errors_in
from runner.registry.validate import Registry, no_such_job, validate
from runner.runtime import Runtime
from runner.schedules.due import why_no_slots
from runner.sync import adopt

_LONGEST_WAIT = 120


class Draft:
    """The document being edited. Whatever an edit does not touch stays as it is."""

    result: Registry  # Set once the edit is saved.

    def __init__(self, document: dict[str, Any]) -> None:
        self.document = document
        self.must_be_valid: set[str] = set()
        self.must_have_a_slot: set[str] = set()
        self.added: list[str] = []
        self.checkpoints_to_reset: list[str] = []
        self.renames: list[tuple[str, str]] = []

    def add(self, job: dict[str, Any]) -> None:
        self._require_free(job["name"])
        self.document["jobs"].append(job)
        self.must_be_valid.add(job["name"])
        self.added.append(job["name"])

    def one(self, name: str) -> dict[str, Any]:
        """The job as written, to be changed in place."""
        job, *twins = self._all(name)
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
        gone = set(map(id, self._all(name)))
        self.document["jobs"] = [job for job in self.document["jobs"] if id(job) not in gone]

    def set_enabled(self, name: str, enabled: bool) -> None:
        for job in self._all(name):
            job["enabled"] = enabled
        if enabled:
            self.must_be_valid.add(name)

    def has(self, name: str) -> bool:
        return name in map(_name_of, self.document["jobs"])

    def _all(self, name: str) -> list[dict[str, Any]]:
        jobs = self.document["jobs"]
        if found := [job for job in jobs if _name_of(job) == name]:
            return found
        raise no_such_job(name, list(filter(None, map(_name_of, jobs))))

    def _require_free(self, name: str) -> None:
        if self.has(name):
            raise RunnerError(f'there is already a job "{name}"; change it with `runner edit`')


def _rename_links(job: Any, old: str, new: str) -> None:
    for field in {"after", "context_from"} & set(job if isinstance(job, dict) else ()):
        if isinstance(names := job[field], list):
            job[field] = [new if name == old else name for name in names]
        elif names == old:
            job[field] = new


def _name_of(job: Any) -> str | None:
    name = job.get("name") if isinstance(job, dict) else None
    return name.strip() if isinstance(name, str) else None


@contextmanager
def editing(runtime: Runtime) -> Iterator[Draft]:
    """Saves the draft unless that would leave a job that it changed invalid."""
    home = runtime.home
    lock = try_lock(home, "registry", _LONGEST_WAIT)
    if not lock:
        raise RunnerError("another edit of the registry has not ended; nothing was changed")
    with ExitStack() as held:
        held.callback(lock.release)
        draft = Draft(read_document(home.registry))
        yield draft
        content = dump_document(draft.document)
        registry = validate(parse_document(content, home.registry.name), home).require_usable()
        errors = [
            str(error)
            for entry in registry.entries
            if _name_of(entry.written) in draft.must_be_valid
            for error in errors_in(entry.problems)
        ]
        errors += [
            f'"{job.name}" would never run: {cause}'
            for job in registry.jobs
            if job.name in draft.must_have_a_slot
            and (cause := why_no_slots(job, runtime.clock.now()))
        ]
        if errors:
            raise RunnerError("\n  ".join(["nothing was changed:", *errors]))
        with runtime.ledger.transaction():
            _carry_out(runtime, draft)
            adopt(runtime, registry, runtime.clock.now())
            write_atomically(home.registry, content)
        draft.result = registry
    if runtime.ledger.handoffs.any_to_take_back():
        from runner.remote.by_hand import take_back

        take_back(runtime)


def back_up(home: Home, file: Path | None = None) -> Path:
    """Copies the registry, or another file of the home's, to var/backups/."""
    file = file or home.registry
    folder = home.var / "backups" / datetime.now().strftime("%Y%m%d-%H%M%S-%f")
    write_atomically(folder / file.name, file.read_bytes())
    return folder / file.name


def _carry_out(runtime: Runtime, draft: Draft) -> None:
    jobs = runtime.ledger.jobs
    for row in filter(None, map(jobs.named, draft.checkpoints_to_reset)):
        jobs.carry(row.id, "checkpoint", b"")
    for old, new in draft.renames:
        jobs.rename(old, new)
    for name in draft.added:
        jobs.start_afresh(name)
