"""Packing a run for another host. Whatever needs this home's ledger is decided here, beforehand."""

import os
import zlib
from typing import Any

import msgspec
from msgspec.structs import replace

from runner.engine.finish import record
from runner.engine.hooks import features
from runner.engine.perform import find_inputs
from runner.engine.runtime import Runtime
from runner.features.remote import store
from runner.features.remote.errands import Errand
from runner.ledger.database import Transaction
from runner.model.decisions import Skip
from runner.model.job import Job
from runner.model.lifecycle import Status
from runner.model.run import Outcome, Result, Run, Trigger
from runner.model.slots import Verdict
from runner.plugins.fields import JobField


def hand_over(runtime: Runtime, tx: Transaction, run: Run, job: Job) -> bool:
    """Returns False if another feature says that the run must go on waiting."""
    assert job.queue
    if isinstance(inputs := find_inputs(runtime, run, job), Skip):
        skipped = Result(Outcome(Status.SKIPPED, inputs.code, inputs.reason))
        record(runtime, tx, tx.runs.start(run, runtime.clock.now()), job, skipped)
        return True

    exported: dict[str, Any] = {}
    for feature in features():
        if isinstance(more := feature.export_run(runtime, tx, run, job), Verdict):
            tx.runs.set_reason(run.id, more.code, more.reason)
            return False
        exported |= more

    run = tx.runs.delegate(run, job.queue)
    errand = Errand(
        home=store.ledger_identity(tx),
        job=msgspec.to_builtins(_for_travel(runtime, job)),
        slot=run.slot,
        trigger=run.trigger,
        attempt=run.attempt,
        upstream=run.upstream,
        record_only=bool(run.record_only),
        inputs=inputs,
        carried=tx.jobs.carried_into(run),
        # A follow-up travels without its event, which a host of the first release would refuse.
        event=(not run.upstream and tx.runs.payload(run.id)) or msgspec.UNSET,
        **exported,
    )
    key = _key(runtime, errand.home, run, job)
    store.add_handoff(tx, store.Handoff(run.id, key, msgspec.json.encode(errand), job.timeout))
    return True


def _for_travel(runtime: Runtime, job: Job) -> Job:
    """Without the targets, which may hold tokens and are of no use there."""
    staying = {field.key for field in runtime.plugins.of(JobField).values() if not field.travels}
    fields = {name: value for name, value in job.fields.items() if name not in staying}
    return replace(job, deliver=(), alert=(), meta=None, schedule=None, fields=fields)


def _key(runtime: Runtime, identity: str, run: Run, job: Job) -> str:
    """A scheduled slot gets the same key again from a ledger that was restored from a backup."""
    key = f"{identity}/{run.job_id}/{job.name}/{run.slot}/{run.attempt}"
    if run.trigger != Trigger.SCHEDULE:
        return f"{key}/{os.urandom(6).hex()}"
    if runtime.clock.simulated:  # `tick --now` on a copy must not use up the real home's slots.
        return f"{key}/{zlib.crc32(bytes(runtime.home.root)):08x}"
    return key
