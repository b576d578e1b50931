"""Opening and closing the incidents. A tick looks only when the earliest deadline has come."""

from typing import TYPE_CHECKING

from runner.base.times import FOREVER
from runner.engine.hooks import EngineHooks, Trouble, features
from runner.engine.runtime import Runtime
from runner.features.absence.deadlines import OUTPUT, SUCCESS, deadlines, is_watched
from runner.ledger.database import Transaction
from runner.model.job import Job
from runner.model.run import Outcome, Run

if TYPE_CHECKING:
    from runner.registry.validate import Registry

_NEXT_LOOK, _LAST_LOOK, _OPEN = "next look for absences", "last look for absences", "absences"
_RECOVERIES = {SUCCESS: "has succeeded again", OUTPUT: "has output again"}


class Absence(EngineHooks):
    def registry_adopted(self, runtime: Runtime, tx: Transaction, registry: "Registry") -> None:
        if tx.get(_NEXT_LOOK) is not None or any(map(is_watched, registry.jobs)):
            tx.put(_NEXT_LOOK, 0)

    def ledger_inherited(self, tx: Transaction) -> None:
        tx.remember(_OPEN, {})

    def next_wake(self, runtime: Runtime) -> float | None:
        next_look: float | None = runtime.ledger.get(_NEXT_LOOK)
        return next_look

    def slots_claimed(
        self, runtime: Runtime, tx: Transaction, run_ids: list[int], *, healthy: bool
    ) -> None:
        now, next_look = runtime.clock.now(), self.next_wake(runtime)
        # If the last look lies ahead, the clock has been set back.
        if next_look is not None and not tx.get(_LAST_LOOK, 0) <= now < next_look:
            _look(runtime, tx, now)

    def run_ended(
        self, runtime: Runtime, tx: Transaction, run: Run, job: Job, outcome: Outcome
    ) -> None:
        if run.is_muted or not (outcome.shows_success and is_watched(job)):
            return
        still_open = tx.memory(_OPEN)
        for deadline in deadlines(tx.jobs.get(run.job_id), job):
            key, is_met = _key(run.job_id, deadline.of), deadline.at > runtime.clock.now()
            if is_met and (outcome.output or deadline.of == SUCCESS):
                for feature in features():
                    feature.trouble_ended(runtime, tx, key, _RECOVERIES[deadline.of])
                if still_open.pop(key, None):
                    tx.put(_NEXT_LOOK, 0)
        tx.remember(_OPEN, still_open)


def _look(runtime: Runtime, tx: Transaction, now: float) -> None:
    was_open, is_open, coming, watched = tx.memory(_OPEN), {}, [], set()
    for row in tx.jobs.active():
        for deadline in deadlines(row, job := row.job()):
            watched.add(key := _key(row.id, deadline.of))
            if deadline.at > now:  # If an incident is open, the job's next run tells of its end.
                coming.append(deadline.at)
                continue
            is_open[key] = True
            trouble = Trouble(key, f'"{job.name}"', f"has had {deadline.in_words(now)}", job)
            for feature in () if key in was_open else features():
                feature.trouble_began(runtime, tx, trouble)
    for key in was_open.keys() - watched:  # The job was paused, or has lost its limit.
        for feature in features():
            feature.trouble_ended(runtime, tx, key, None)
    tx.remember(_OPEN, is_open)
    tx.put(_LAST_LOOK, now)
    tx.put(_NEXT_LOOK, min(coming, default=now + FOREVER if is_open else None))


def _key(job_id: int, of: str) -> str:
    return f"no {of} {job_id}"
