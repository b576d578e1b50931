"""The folder of a run while it runs. Its logs move to the ledger when it ends."""

import os
import shutil
from contextlib import suppress

from runner.base.home import Home

STREAMS = ("stdout", "stderr")


class Scratch:
    def __init__(self, home: Home, run_id: int) -> None:
        self.run_id = run_id
        self.folder = home.scratch / str(run_id)
        self.checkpoint = self.folder / "checkpoint"
        self.output = self.folder / "output"  # For files that the message attaches.
        self.context = self.folder / "context"
        self.event = self.folder / "event"
        self.stdin = self.folder / "stdin"
        self.group = self.folder / "group"  # The process group, for whoever must clean up.
        self.worker = self.folder / "worker"  # The process that is in charge, and its deadline.
        self.asking = self.folder / "asking"  # Exists while a held run has yet to begin its work.
        self.stuck = self.folder / "stuck"  # Exists if that process had to be killed.
        self.result = self.folder / "result"  # What the ledger could not take. Empty if no room.
        self.cancel = self.folder / "cancel"  # Its existence asks the worker to stop the run.
        self.failure = self.folder / "failure"  # A Python function's reason for failing.

    def create(self) -> None:
        if self.folder.exists():
            self.remove()
        os.mkdir(self.folder)
        os.mkdir(self.output)

    def fill(self, checkpoint: bytes, event: bytes | None) -> None:
        """Writes the files that a job's environment names."""
        self.checkpoint.write_bytes(checkpoint)
        self.context.write_bytes(b"")
        if event:
            self.event.write_bytes(event)

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def logs(self) -> dict[str, str]:
        logs = {}
        for stream in STREAMS:
            with suppress(FileNotFoundError):
                logs[stream] = (self.folder / stream).read_bytes().decode(errors="replace")
        return logs
