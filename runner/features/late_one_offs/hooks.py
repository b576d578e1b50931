"""The remark, which heads the message and is part of the run's reason."""

from msgspec.structs import replace

from runner.base.times import MINUTE, format_duration, start_of_minute, wall_time
from runner.engine.hooks import EngineHooks
from runner.ledger.database import Transaction
from runner.model.job import Job
from runner.model.lifecycle import Status
from runner.model.message import NewMessage
from runner.model.run import Result, Run, Trigger
from runner.schedules.forms import Once

_ON_TIME = 5 * MINUTE


class LateOneOffs(EngineHooks):
    def amend_result(self, tx: Transaction, run: Run, job: Job, result: Result) -> Result:
        is_one_off = isinstance(job.schedule, Once) and run.trigger == Trigger.SCHEDULE
        if not (is_one_off and result.outcome.status is Status.OK):
            return result
        late = start_of_minute(tx.runs.started_at(run.id) - run.slot)
        if late - job.start_offset <= _ON_TIME:
            return result
        due = wall_time(run.slot, job.zone)
        return _with_remark(result, f"Late by {format_duration(late)}: this was due {due}")


def _with_remark(result: Result, remark: str) -> Result:
    """The output stays as it is, since files and other jobs get that."""
    outcome, message = result.outcome, result.message
    if message:
        text = f"{remark}\n\n{message.content.text}".rstrip("\n")
        message = NewMessage(replace(message.content, text=text), message.files)
    reason = "; ".join(filter(None, [remark, outcome.reason]))
    return replace(result, outcome=replace(outcome, reason=reason), message=message)
