"""The folder of a run while it runs. Its logs move to the ledger when it ends."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from runner.base.home import Home

STREAMS = ("stdout", "stderr")


class _File:
    """A file of the attribute's name in the run's folder. Most runs never need most of them."""

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __get__(self, scratch: "Scratch", _: type) -> Path:
        vars(scratch)[self._name] = path = scratch.folder / self._name
        return path


class Scratch:
    checkpoint = _File()
    output = _File()  # For files that the message attaches.
    context = _File()
    event = _File()
    stdin = _File()
    group = _File()  # The process group, for whoever must clean up.
    worker = _File()  # The process that is in charge, and its deadline.
    asking = _File()  # Exists while a held run has yet to begin its work.
    stuck = _File()  # Exists if that process had to be killed.
    result = _File()  # What the ledger could not take. Empty if no room.
    cancel = _File()  # Its existence asks the worker to stop the run.
    calls = _File()  # The tool calls that have been made, one JSON object a line.
    answers = _File()  # In that form too: if it exists, it stands in for the tools.
    failure = _File()  # A Python function's reason for failing.

    def __init__(self, home: Home, run_id: int) -> None:
        self.run_id = run_id
        self.folder = home.scratch / str(run_id)

    def create(self) -> None:
        try:
            os.mkdir(self.folder)
        except FileExistsError:
            self.remove()
            os.mkdir(self.folder)

    def fill(self, checkpoint: bytes, event: bytes | None) -> None:
        """Makes what a job's environment names. Other workers wait for `create`, not for this."""
        os.mkdir(self.output)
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
