"""Runs whose worker died or is stuck. If a job's lock is free, its `running` run has no worker."""

from collections.abc import Collection
from contextlib import ExitStack, suppress
from threading import Thread

import msgspec

from runner.base.locks import try_job_lock
from runner.base.times import format_duration
from runner.engine.finish import record
from runner.engine.hooks import Trouble, features, take_charge
from runner.engine.runtime import Runtime
from runner.engine.watchdog import end_stuck_workers, is_overdue
from runner.model.job import Job
from runner.model.lifecycle import Status
from runner.model.run import Outcome, Reason, Result, Run
from runner.process.groups import Group, boot_id
from runner.process.scratch import Scratch

_WORKER_DIED = "its worker died or the machine went down; what was left of it was killed"
_DISK_FULL = "it ran to its end, but the disk was too full to record its result"


def recover(runtime: Runtime, resumed: Collection[int] = ()) -> None:
    """`resumed` are the workers that have just been found stopped."""
    ledger, home = runtime.ledger, runtime.home
    take_charge(runtime)
    if not (running := ledger.runs.running()):
        return
    overdue = [run for run in running if is_overdue(home, run, resumed)]
    end_stuck_workers(runtime, overdue)
    with ExitStack() as locks:
        orphans = []
        with ledger.transaction():  # No run can start or finish while we look.
            for run in ledger.runs.running():
                if lock := try_job_lock(home, run.job_id):
                    locks.callback(lock.release)
                    orphans.append(run)
        for run in _end_processes(runtime, orphans):
            _record_end(runtime, run)
    for run in set(overdue) & set(ledger.runs.running()):
        _report_unkillable(runtime, run)


def _record_end(runtime: Runtime, run: Run) -> None:
    scratch = Scratch(runtime.home, run.id)
    if not run.record_only:
        runtime.load_plugins()
    with runtime.ledger.transaction() as tx:
        job = tx.jobs.of_run(run)
        result = _result_left_in(scratch, job)
        if _was_only_asking(scratch):
            tx.runs.hold(run, "its plugin is about to be asked again", 0, run.held_by)
        else:
            record(runtime, tx, run, job, result, cancelled=scratch.cancel.exists())
        for feature in features():
            feature.trouble_ended(runtime, tx, f"unkillable {run.id}", None)
    scratch.remove()


def _was_only_asking(scratch: Scratch) -> bool:
    """After a power cut the file proves nothing, since its removal may not have been written."""
    worker = Group.load(scratch.worker)
    is_this_boot = worker and worker.boot == boot_id()
    return bool(is_this_boot) and scratch.asking.exists() and not scratch.cancel.exists()


def _result_left_in(scratch: Scratch, job: Job) -> Result:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(scratch.result.read_bytes(), type=Result)
    if scratch.result.exists():
        outcome = Outcome(Status.INTERRUPTED, Reason.DISK_FULL, _DISK_FULL)
    elif not scratch.stuck.exists():
        outcome = Outcome(Status.INTERRUPTED, Reason.WORKER_DIED, _WORKER_DIED)
    elif scratch.cancel.exists():
        outcome = Outcome.cancelled()
    else:
        timeout = format_duration(job.timeout)
        reason = f"killed with its stuck worker, long after its timeout of {timeout}"
        outcome = Outcome(Status.TIMEOUT, Reason.TIMEOUT, reason)
    outcome.logs = scratch.logs()
    return Result(outcome)


def _report_unkillable(runtime: Runtime, run: Run) -> None:
    with runtime.ledger.transaction() as tx:
        job = tx.jobs.get(run.job_id).job()
        text = (
            f"is far past its timeout, and run {run.id} cannot be killed; is a disk or mount hung?"
        )
        for feature in features():
            feature.trouble_began(
                runtime, tx, Trouble(f"unkillable {run.id}", f'"{job.name}"', text, job)
            )


def _end_processes(runtime: Runtime, orphans: list[Run]) -> list[Run]:
    """Returns the runs whose processes are gone. The others stay live, so that no copy starts."""
    ended = []

    def end(run: Run) -> None:
        if _end_group(Scratch(runtime.home, run.id)):
            ended.append(run)

    threads = [Thread(target=end, args=(run,)) for run in orphans]  # They share one grace period.
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return ended


def _end_group(scratch: Scratch) -> bool:
    group = Group.load(scratch.group)
    return group.end() if group else True
