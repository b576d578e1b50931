"""When a message may leave."""

from itertools import count

from runner.base.times import MINUTE, is_within, start_of_minute
from runner.engine.hooks import EngineHooks
from runner.features.held_messages.plugin import HOLD_MESSAGES
from runner.model.job import Job


class HeldMessages(EngineHooks):
    def release_time(self, job: Job, now: float) -> float | None:
        if not (span := HOLD_MESSAGES.of(job)):
            return None
        # Minute by minute, since a change of the clocks may skip or repeat the span's end.
        minutes = count(start_of_minute(now), MINUTE)
        return next(minute for minute in minutes if not is_within(span, minute, job.zone))
