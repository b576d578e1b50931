"""The triggers and the reason codes of this feature."""

from enum import StrEnum, auto


class RemoteTrigger(StrEnum):
    GUEST = auto()  # Another home has sent the run, and acts on its outcome.


class RemoteReason(StrEnum):
    # queued
    UNHEARD = auto()
    NO_WORKER = auto()
    QUEUE_DOWN = auto()
    # running
    WORKER_SILENT = auto()
    # interrupted
    WORKER_LOST = auto()


QUEUE_TROUBLES: dict[str, str] = {
    RemoteReason.NO_WORKER: "no worker listens to it",
    RemoteReason.QUEUE_DOWN: "it cannot be reached",
    RemoteReason.WORKER_SILENT: "a worker has fallen silent",
}
