"""Running one of an attempt's processes, under the attempt's one deadline and in its one log."""

import json
import signal
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from math import inf

from runner.base.text import without_terminal_codes
from runner.base.times import format_duration
from runner.model.lifecycle import Status
from runner.model.run import Outcome, Reason
from runner.process.capture import Capture
from runner.process.scratch import Scratch
from runner.process.supervise import Process, supervise
from runner.secrets import Redactor

Echo = Mapping[str, Callable[[bytes], object]]


class Steps:
    def __init__(
        self,
        scratch: Scratch,
        timeout: float,
        redactor: Redactor,
        echo: Echo,
        stop_signal: Callable[[], int | None],
        *,
        tethered: bool,
    ) -> None:
        """A `tethered` process is ended as soon as we die."""
        self._tethered = tethered
        self.logs: dict[str, str] = {}  # The last process's stdout, and the stderr of all.
        self._stop_signal = stop_signal
        self._scratch = scratch
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout  # This clock stops while a machine sleeps.
        self._redactor = redactor
        self._echo = echo
        self._stderr = Capture(scratch.folder / "stderr", redactor, echo.get("stderr"))

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def log(self, line: str) -> None:
        self._stderr.write(f"{line}\n".encode())
        self.logs["stderr"] = self._stderr.finish()

    def show(self, text: str) -> None:
        """For output that no process has printed."""
        self.logs["stdout"] = f"{text}\n"
        if echo := self._echo.get("stdout"):
            echo(self.logs["stdout"].encode(errors="replace"))

    def run(
        self, process: Process, *, is_last: bool = True, timeout: float = inf
    ) -> Outcome | None:
        """Returns the outcome unless the process exited with 0. `timeout` is for it alone."""
        limit = min((self._deadline, self._timeout), (time.monotonic() + timeout, timeout))
        echo = self._echo.get("stdout") if is_last else None
        stdout = Capture(self._scratch.folder / "stdout", self._redactor, echo)
        captures = {"stdout": stdout, "stderr": self._stderr}
        earlier = len(self._stderr.finish())
        try:
            exit_code = supervise(
                process,
                self._scratch,
                captures,
                lambda: bool(self._stopped(*limit)),
                tethered=self._tethered,
            )
        finally:
            self.logs.update({stream: capture.finish() for stream, capture in captures.items()})
        if exit_code == 0:
            return None
        # At a shutdown the job gets its SIGTERM as we get ours, and may end before we look.
        return self._stopped(*limit) or self._failure(exit_code or 0, earlier)

    def _stopped(self, deadline: float, timeout: float) -> Outcome | None:
        stop_signal = self._stop_signal()
        if stop_signal == signal.SIGINT or self._scratch.cancel.exists():
            return Outcome.cancelled()
        if stop_signal:
            reason = f"its worker got {_signal_name(stop_signal)}, as at a shutdown"
            return Outcome(Status.INTERRUPTED, Reason.WORKER_STOPPED, reason)
        if time.monotonic() >= deadline:
            reason = f"killed after its timeout of {format_duration(timeout)}"
            return Outcome(Status.TIMEOUT, Reason.TIMEOUT, reason)
        return None

    def _failure(self, exit_code: int, earlier_stderr: int) -> Outcome:
        with suppress(OSError, ValueError, TypeError):
            code, reason, shared_cause, permanent = json.loads(self._scratch.failure.read_bytes())
            return Outcome(
                Status.FAILED,
                str(code),
                str(reason),
                exit_code,
                shared_cause=shared_cause,
                permanent=permanent,
            )
        if exit_code < 0:
            return Outcome(
                Status.FAILED, Reason.SIGNAL, f"killed by {_signal_name(-exit_code)}", exit_code
            )
        logs = self.logs["stderr"][earlier_stderr:], self.logs["stdout"]
        printed = next(filter(None, (without_terminal_codes(log).strip() for log in logs)), "")
        reason = ": ".join([f"exit code {exit_code}", *printed.splitlines()[-1:]])
        return Outcome(Status.FAILED, Reason.EXIT_CODE, reason, exit_code)


def _signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"
