"""Runs whose worker died. The ledger says `running`, and yet the job's lock is free."""

from contextlib import ExitStack, suppress
from threading import Thread

import msgspec

from runner.ledger.runs import GUEST, Outcome, Run
from runner.locks import try_job_lock
from runner.pipeline.consequences import draw_consequences
from runner.running.groups import Group
from runner.running.scratch import Scratch
from runner.runtime import Runtime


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

        ended: list[Run] = []

        def end(run: Run) -> None:
            # A group that will not die keeps its run live, so that no second copy starts.
            if _end_group(Scratch(home, run.id)):
                ended.append(run)

        killers = [Thread(target=end, args=(run,)) for run in orphans]  # One grace period for all.
        for killer in killers:
            killer.start()
        for killer in killers:
            killer.join()

        for run in ended:
            scratch = Scratch(home, run.id)
            reason = "its worker died or the machine went down; what was left of it was killed"
            outcome = Outcome("interrupted", "worker_died", reason, logs=scratch.logs())
            with ledger.transaction():
                ledger.runs.finish(run, outcome, runtime.clock.now())
                ledger.spending.abandon(run.id)
                if run.trigger != GUEST:
                    draw_consequences(runtime, run, ledger.jobs.get(run.job_id).job(), outcome)
            scratch.remove()


def _end_group(scratch: Scratch) -> bool:
    with suppress(FileNotFoundError, msgspec.DecodeError):  # Then the job never started.
        return msgspec.json.decode(scratch.group.read_bytes(), type=Group).end()
    return True
