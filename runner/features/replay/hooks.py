"""Recording each attempt's inputs."""

from runner.engine.attempt import Attempt
from runner.engine.hooks import EngineHooks
from runner.features.replay.recording import logs_for


class Recorder(EngineHooks):
    def worked(self, attempt: Attempt) -> None:
        attempt.steps.logs.update(logs_for(attempt))
