"""Changing `registry.json` and the ledger together, under one lock from the read to the write."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from runner.base.errors import BrokenRegistry, RunnerError
from runner.base.files import write_atomically
from runner.base.locks import try_lock
from runner.engine.hooks import features, take_charge
from runner.engine.observers import report_ends
from runner.engine.renaming import rename_job
from runner.engine.runtime import Runtime
from runner.engine.sync import adopt, refresh
from runner.ledger.database import Transaction
from runner.ledger.jobs import JobState
from runner.model.problem import errors_in
from runner.model.slots import why_no_slots
from runner.registry.document import dump_document, parse_document, read_document
from runner.registry.draft import Draft, name_of
from runner.registry.validate import Registry, validate

_LONGEST_WAIT = 120


@contextmanager
def editing(runtime: Runtime) -> Iterator[Draft]:
    """Saves the draft unless that would leave a job that it changed invalid."""
    take_charge(runtime)
    lock = try_lock(runtime.home, "registry", _LONGEST_WAIT)
    if not lock:
        raise RunnerError("another edit of the registry has not ended; nothing was changed")
    try:
        draft = Draft(read_document(runtime.home.registry), runtime.home)
        yield draft
        draft.result = _save(runtime, draft)
    finally:
        lock.release()
    for feature in features():
        feature.edit_saved(runtime)
    report_ends(runtime)
    runtime.wait_for_background()


def _save(runtime: Runtime, draft: Draft) -> Registry:
    home, content = runtime.home, dump_document(draft.document)
    registry = validate(parse_document(content, home.registry.name), home).require_usable()
    if errors := list(_errors(draft, registry, runtime.clock.now())):
        raise RunnerError("\n  ".join(["nothing was changed:", *errors]))
    if _is_ledger_behind(runtime, draft):
        with suppress(BrokenRegistry):
            refresh(runtime)
    runtime.plugins = registry.plugins
    with runtime.ledger.transaction() as tx:
        _update_job_rows(runtime, tx, draft)
        adopt(runtime, tx, registry, runtime.clock.now())
        for write in draft.also:
            write(tx)
        write_atomically(home.registry, content)
    return registry


def _errors(draft: Draft, registry: Registry, now: float) -> Iterator[str]:
    for entry in registry.entries:
        if name_of(entry.written) in draft.must_be_valid:
            yield from map(str, errors_in(entry.problems))
    for job in registry.jobs:
        if job.name in draft.must_have_a_slot and (cause := why_no_slots(job, now)):
            yield f'"{job.name}" would never run: {cause}'


def _is_ledger_behind(runtime: Runtime, draft: Draft) -> bool:
    """Whether it has yet to learn of an edit by hand that decides which job a name stands for."""
    named = runtime.ledger.jobs.named
    freed = filter(None, map(named, [*draft.added, *(new for _, new in draft.renames)]))
    is_taken = any(row.state != JobState.REMOVED for row in freed)
    return is_taken or not all(map(named, draft.checkpoints_to_reset))


def _update_job_rows(runtime: Runtime, tx: Transaction, draft: Draft) -> None:
    for row in filter(None, map(tx.jobs.named, draft.checkpoints_to_reset)):
        tx.jobs.carry(row.id, "checkpoint", b"")
    for old, new in draft.renames:
        rename_job(runtime, tx, old, new)
    for name in draft.added:
        tx.jobs.start_afresh(name)
