"""Runs whose worker died. The ledger says `running`, and yet the job's lock is free."""

from contextlib import ExitStack, suppress
from threading import Thread

import msgspec

from runner.base.locks import try_job_lock
from runner.engine.finish import record
from runner.engine.runtime import Runtime
from runner.model.lifecycle import Status
from runner.model.run import Outcome, Reason, Result, Run
from runner.process.groups import Group
from runner.process.scratch import Scratch

_WORKER_DIED = "its worker died or the machine went down; what was left of it was killed"


def recover(runtime: Runtime) -> None:
    ledger, home = runtime.ledger, runtime.home
    if not ledger.runs.running():
        return
    with ExitStack() as locks:
        orphans = []
        with ledger.transaction():  # No run can start or finish while we look.
            for run in ledger.runs.running():
                if lock := try_job_lock(home, run.job_id):
                    locks.callback(lock.release)
                    orphans.append(run)

        for run in _end_processes(runtime, orphans):
            scratch = Scratch(home, run.id)
            outcome = Outcome(Status.INTERRUPTED, Reason.WORKER_DIED, _WORKER_DIED)
            outcome.logs = scratch.logs()
            if not run.record_only:
                runtime.load_plugins()
            with ledger.transaction() as tx:
                record(runtime, tx, run, tx.jobs.get(run.job_id).job(), Result(outcome))
            scratch.remove()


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
    with suppress(FileNotFoundError, msgspec.DecodeError):  # Then the job never started.
        return msgspec.json.decode(scratch.group.read_bytes(), type=Group, strict=False).end()
    return True
