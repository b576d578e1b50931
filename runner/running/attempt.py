"""One attempt at a run, from its process to its outcome. Nothing here writes to the ledger."""

import json
import signal
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from runner.errors import JobError, RunnerError, explain
from runner.files import write_atomically
from runner.ledger.runs import Outcome, Run
from runner.outbox.compose import Letter, letter_for
from runner.plugins.context import Assignment, Context
from runner.registry.model import Job
from runner.running.capture import Capture
from runner.running.prepare import Process, prepare_process
from runner.running.scratch import STREAMS, Scratch
from runner.running.silence import apply_silence
from runner.running.supervise import supervise
from runner.runtime import Runtime
from runner.secrets import Redactor
from runner.times import format_duration

MAX_CHECKPOINT_BYTES = 4 << 20
_MAX_REASON = 500
_SILENCES = {
    "no_output": "nothing to report",
    "silence_marker": "silenced by its marker",
    "wake_gate": 'silenced by {"wakeAgent": false}',
}

Echo = Mapping[str, Callable[[bytes], object]]


class Attempt:
    """A `rehearsal` runs the job but keeps and passes on nothing except its logs."""

    def __init__(
        self,
        runtime: Runtime,
        run: Run,
        job: Job,
        echo: Echo | None = None,
        rehearsal: bool = False,
    ) -> None:
        self.run = run
        self.job = job
        self.rehearsal = rehearsal
        self.scratch = Scratch(runtime.home, run.id)
        self._runtime = runtime
        self._echo = echo or {}
        self._deadline = time.monotonic() + job.timeout  # This clock stops while a machine sleeps.
        self._redactor = Redactor([])
        self._logs: dict[str, str] = {}
        self.letter: Letter | None = None

    def perform(self) -> Outcome:
        try:
            outcome = self._perform()
        except (RunnerError, OSError, ValueError) as error:
            code = error.code if isinstance(error, JobError) else "start_failed"
            outcome = Outcome("failed", code, explain(error))
        outcome.logs = self._logs
        if outcome.reason:
            outcome.reason = self._redactor.text(outcome.reason)[:_MAX_REASON]
        return outcome

    def _perform(self) -> Outcome:
        runtime, run, job = self._runtime, self.run, self.job
        secrets = runtime.secrets()
        self._redactor = secrets.redactor
        assignment = Assignment(str(runtime.home.root), runtime.settings, job, run.id, run.slot)
        context = Context(assignment, runtime.plugins)
        before = runtime.ledger.jobs.carried(run.job_id).get("checkpoint", b"")
        self.scratch.checkpoint.write_bytes(before)

        if failure := self._watch(prepare_process(context, secrets)):
            return failure
        output, silence = apply_silence(self._logs["stdout"], job.silence)
        outcome = Outcome("ok", silence, _SILENCES.get(silence or ""), 0, output)
        if not self.rehearsal:
            if (after := self._checkpoint()) != before:
                outcome.carry["checkpoint"] = after
            if output and job.save_to:
                self._save(context, job.save_to, output)
            if output:
                folder = self.scratch.output
                self.letter = letter_for(
                    runtime.home, job, context.slot, output, folder, self._redactor
                )
        return outcome

    def _watch(self, process: Process) -> Outcome | None:
        """Runs the process. Returns the outcome unless it exited with 0."""
        captures = {
            stream: Capture(self.scratch.folder / stream, self._redactor, self._echo.get(stream))
            for stream in STREAMS
        }
        try:
            exit_code = supervise(process, self.scratch, captures, lambda: bool(self._stopped()))
        finally:
            self._logs.update({stream: capture.finish() for stream, capture in captures.items()})
        if exit_code == 0:
            return None
        # At a shutdown the job gets its SIGTERM as we get ours, and may end before we look.
        return self._stopped() or self._failure(exit_code or 0)

    def _stopped(self) -> Outcome | None:
        stop_signal = self._runtime.stop_signal
        if stop_signal == signal.SIGINT or self.scratch.cancel.exists():
            return Outcome("cancelled", "cancelled", "cancelled by hand")
        if stop_signal:
            reason = f"its worker got {_signal_name(stop_signal)}, as at a shutdown"
            return Outcome("interrupted", "worker_stopped", reason)
        if time.monotonic() >= self._deadline:
            reason = f"killed after its timeout of {format_duration(self.job.timeout)}"
            return Outcome("timeout", "timeout", reason)
        return None

    def _failure(self, exit_code: int) -> Outcome:
        with suppress(OSError, ValueError):
            code, reason = json.loads(self.scratch.failure.read_bytes())
            return Outcome("failed", code, reason, exit_code)
        if exit_code < 0:
            return Outcome("failed", "signal", f"killed by {_signal_name(-exit_code)}", exit_code)
        printed = self._logs["stderr"].strip() or self._logs["stdout"].strip()
        reason = ": ".join([f"exit code {exit_code}", *printed.splitlines()[-1:]])
        return Outcome("failed", "exit_code", reason, exit_code)

    def _checkpoint(self) -> bytes:
        try:
            with open(self.scratch.checkpoint, "rb") as file:
                content = file.read(MAX_CHECKPOINT_BYTES + 1)
        except FileNotFoundError:
            return b""
        if len(content) > MAX_CHECKPOINT_BYTES:
            limit = MAX_CHECKPOINT_BYTES >> 20
            raise JobError(f"the checkpoint is over {limit} MiB; use state/", "bad_checkpoint")
        return content

    def _save(self, context: Context, path: str, output: str) -> None:
        try:
            write_atomically(context.path(path), f"{output}\n".encode())
        except OSError as error:
            raise JobError(f"save_to failed: {explain(error)}", "save_failed") from None


def _signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"
