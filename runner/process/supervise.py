"""Starting a job's process and watching it to its end."""

import os
import select
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from runner.process.capture import Capture
from runner.process.groups import GRACE_SECONDS, Group
from runner.process.scratch import Scratch

_POLL_SECONDS = 0.1
_CHUNK = 1 << 16

# The job starts only after its group is on disk. If we die first, `read` fails and it never does.
_LAUNCHER = 'read -r RUNNER_GO && {}exec <"$1" && shift && exec "$@"'
# This waits inside the job's own group for a second line, and ends the group if we die instead.
_TETHER = (
    "({ read -r bye <&3 || { trap '' TERM; kill 0; "
    f"sleep {GRACE_SECONDS}; kill -KILL 0; }}; }} &) 3<&0 >/dev/null 2>&1 && "
)


class Process(msgspec.Struct):
    argv: list[str]
    env: dict[str, str]
    workdir: Path
    stdin: str


def supervise(
    process: Process,
    scratch: Scratch,
    captures: Mapping[str, Capture],
    must_stop: Callable[[], bool],
    *,
    tethered: bool,
) -> int | None:
    """The exit code (negative for a signal), or None if `must_stop` had the group ended."""
    if process.stdin:
        scratch.stdin.write_bytes(process.stdin.encode())
    launcher = ["/bin/sh", "-c", _LAUNCHER.format(_TETHER if tethered else ""), "runner"]
    with subprocess.Popen(
        [*launcher, scratch.stdin if process.stdin else os.devnull, *map(_as_bytes, process.argv)],
        cwd=process.workdir,
        env={name: _as_bytes(value) for name, value in process.env.items()},
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as child:
        assert child.stdin and child.stdout and child.stderr
        group = Group.led_by(child.pid)
        group.save(scratch.group)
        pipes = _Pipes(
            {child.stdout.fileno(): captures["stdout"], child.stderr.fileno(): captures["stderr"]}
        )
        try:
            child.stdin.write(b"\n")
            while child.poll() is None and not must_stop():
                if pipes.open:
                    pipes.read(_POLL_SECONDS)
                else:
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(_POLL_SECONDS)
                for capture in captures.values():
                    capture.mirror()
        finally:
            exit_code = child.poll()
            if exit_code is None:
                group.end(pause=pipes.pump)
            elif tethered:
                with suppress(BrokenPipeError):
                    child.stdin.write(b"\n")
        pipes.drain()
    return exit_code


class _Pipes:
    def __init__(self, captures: dict[int, Capture]) -> None:
        self.open = captures
        self._poll = select.poll()
        for pipe in captures:
            self._poll.register(pipe, select.POLLIN)

    def read(self, timeout: float) -> bool:
        """Returns whether any pipe had something to say."""
        ready = self._poll.poll(timeout * 1000)
        for pipe, _ in ready:
            if data := os.read(pipe, _CHUNK):
                self.open[pipe].write(data)
            else:
                self._poll.unregister(pipe)
                del self.open[pipe]
        return bool(ready)

    def pump(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self.read(left)

    def drain(self) -> None:
        """Takes what was written before the exit, without waiting for children left behind."""
        # The `tee` of `exec > >(tee log)` outlives its script by a moment, so we wait that long.
        deadline = time.monotonic() + 0.5
        while self.open and self.read(_POLL_SECONDS) and time.monotonic() < deadline:
            pass
        for pipe in self.open:
            # A child that was left behind would die of its next write, so `cat` reads for it.
            subprocess.run(
                ["/bin/sh", "-c", "exec 3<&0; cat <&3 &"],
                stdin=pipe,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env={"PATH": os.defpath},
                start_new_session=True,
            )


def _as_bytes(text: str) -> bytes:
    """The job's locale is UTF-8, whatever ours is."""
    return text.encode(errors="surrogateescape")
