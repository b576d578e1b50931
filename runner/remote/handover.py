"""Packing a run for another host. What needs this home's ledger is decided here, beforehand."""

import os
import zlib

import msgspec
from msgspec.structs import replace

from runner.ledger.handoffs import Handoff
from runner.ledger.runs import Run
from runner.meter import Meter
from runner.pipeline import collected, inputs
from runner.registry.model import Allowance, Job
from runner.remote.errands import Errand
from runner.running.finish import record
from runner.runtime import Runtime


def hand_over(runtime: Runtime, run: Run, job: Job, rehearsal: bool = False) -> bool:
    """False if it must wait for the budget that other runs hold. Needs a transaction."""
    assert job.queue
    ledger, now = runtime.ledger, runtime.clock.now()
    try:
        given = inputs.upstream_of(ledger, run, job, now)
    except inputs.TooOld as error:
        run = ledger.runs.start(run, now)
        record(runtime, run, job, error.outcome, None, rehearsal=rehearsal)
        return True

    allowances: dict[str, Allowance] | None = {}
    if job.agent:
        meter = Meter(runtime.home, runtime.settings, job, run.id, runtime.clock)
        allowances = meter.set_aside(ledger, may_wait=run.trigger != "manual")
    if allowances is None:
        ledger.runs.note(run.id, "budget_held", "waiting for the budget that other runs hold")
        return False

    unhandled = collected.waiting(ledger.jobs.carried(run.job_id))
    if unhandled and not (rehearsal or collected.suits(unhandled, run, job)):
        collected.set_aside(runtime, run, job, unhandled, "has moved on")
    run = ledger.runs.hand_over(run, job.queue)
    errand = Errand(
        home=ledger.identity(),
        job=msgspec.to_builtins(_for_travel(runtime, job)),
        slot=run.slot,
        trigger=run.trigger,
        attempt=run.attempt,
        upstream=run.upstream,
        rehearsal=rehearsal,
        inputs=given,
        carried=ledger.jobs.carried(run.job_id),
        allowances=allowances,
    )
    key = _key(runtime, run, job)
    ledger.handoffs.add(Handoff(run.id, key, msgspec.json.encode(errand), job.timeout, rehearsal))
    return True


def _for_travel(runtime: Runtime, job: Job) -> Job:
    """Without the targets, which may hold tokens and are of no use there."""
    staying = {name for name, field in runtime.plugins.job_fields.items() if not field.travels}
    fields = {name: value for name, value in job.fields.items() if name not in staying}
    return replace(job, deliver=(), alert=(), meta=None, schedule=None, fields=fields)


def _key(runtime: Runtime, run: Run, job: Job) -> str:
    """A scheduled slot gets the same key again from a ledger that was restored from a backup."""
    key = f"{runtime.ledger.identity()}/{run.job_id}/{job.name}/{run.slot}/{run.attempt}"
    if run.trigger != "schedule":
        return f"{key}/{os.urandom(6).hex()}"
    if runtime.clock.simulated:  # A rehearsal on a copy must not use up the real home's slots.
        return f"{key}/{zlib.crc32(bytes(runtime.home.root)):08x}"
    return key
