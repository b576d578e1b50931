"""Recording each attempt's inputs."""

import msgspec

from runner.engine.attempt import Attempt
from runner.engine.hooks import EngineHooks
from runner.features.replay import store
from runner.features.replay.recording import Checkpoint, logs_for


class Recorder(EngineHooks):
    def prepare(self, attempt: Attempt) -> None:
        """A run for an old slot gets the checkpoint of that time, if it is on record."""
        run, ledger = attempt.run, attempt.runtime.ledger
        log = run.is_past and store.next_checkpoint_log(ledger, run.job_id, slot=run.slot)
        if log and (then := msgspec.json.decode(log, type=Checkpoint).content) is not None:
            attempt.scratch.checkpoint.write_bytes(then)

    def worked(self, attempt: Attempt) -> None:
        attempt.steps.logs.update(logs_for(attempt))
