"""The remark."""

from runner.base.times import MINUTE, format_duration, start_of_minute, wall_time
from runner.engine.hooks import EngineHooks
from runner.ledger.database import Transaction
from runner.model.job import Job
from runner.model.run import Run, Trigger
from runner.schedules.forms import Once

_ON_TIME = 5 * MINUTE


class LateOneOffs(EngineHooks):
    def remark(self, tx: Transaction, run: Run, job: Job) -> str | None:
        if not (isinstance(job.schedule, Once) and run.trigger == Trigger.SCHEDULE):
            return None
        late = start_of_minute(tx.runs.started_at(run.id) - run.slot)
        if late - job.start_offset <= _ON_TIME:
            return None
        return f"Late by {format_duration(late)}: this was due {wall_time(run.slot, job.zone)}"
