"""The state of one attempt at a run, which its steps share. `perform.py` has the steps."""

import os
import time
from contextlib import suppress
from functools import cached_property
from typing import Any

import msgspec

from runner.base.deadline import not_counted
from runner.base.errors import Unwind
from runner.engine.runtime import Runtime
from runner.engine.silence import apply_silence
from runner.model.job import Job
from runner.model.run import Outcome, Reason, Result, Run
from runner.plugins.context import Command, Context, Input, RunRequest
from runner.plugins.prepare import prepare
from runner.process.groups import Group
from runner.process.scratch import Scratch
from runner.process.steps import Echo, Steps


class StepOutput(msgspec.Struct):
    text: str  # It is empty if the step was silent.
    silence: Reason | None = None
    format: str = "text"  # For a job that names none.
    is_trusted: bool = True  # Otherwise it may attach only the run's own files.
    at: float | None = None  # When it was made, if that was before this attempt.
    is_verified: bool = False


class AttemptEnded(Unwind):
    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class Attempt:
    """Make it in the transaction that starts the run, so that `cancel` finds its folder.

    `inputs` and `event` are given for a run whose causes are not in this ledger's present. With
    `held`, the work is done already, and only its release is left.
    """

    def __init__(
        self,
        runtime: Runtime,
        run: Run,
        job: Job,
        *,
        echo: Echo | None = None,
        inputs: list[Input] | None = None,
        event: bytes | None = None,
        held: Result | None = None,
    ) -> None:
        self.runtime = runtime
        self.run = run
        self.job = job
        self.given_inputs = inputs
        self.event = event or runtime.ledger.runs.payload(run.id)
        self.held = held
        self.is_admitted = False  # If set beforehand, the plugins are not asked.
        self.notes: dict[str, Any] = {}  # What a feature keeps from one of its hooks to the next.
        self.has_private_log = False  # Then no message may quote its stderr.
        self.can_collect_again = False  # True if the next attempt is sure to get the same input.
        self.collected: StepOutput | None = None  # If set beforehand, nothing is collected.
        self.secrets = runtime.secrets()
        self.carried = runtime.ledger.jobs.carried_into(run)  # What earlier runs have left.
        self.carry: dict[str, bytes] = {}  # What this one leaves, if it succeeds.
        self.scratch = Scratch(runtime.home, run.id)
        self.scratch.create()
        if held:  # Its work was done in an earlier attempt, so nothing fills the folder.
            self.scratch.output.mkdir()
        elif run.held_by:
            self.scratch.asking.touch()
        self.steps = Steps(
            self.scratch,
            job.timeout,
            self.secrets.redactor,
            echo or {},
            lambda: runtime.stop_signal,
            tethered=not runtime.has_ticks,
        )

    @cached_property
    def context(self) -> Context:
        runtime, run = self.runtime, self.run
        request = RunRequest(
            home=str(runtime.home.root),
            settings=runtime.settings,
            job=self.job,
            run_id=run.id,
            slot=run.slot,
            trigger=run.trigger,
            clock=runtime.clock,
            event=msgspec.json.decode(self.event) if self.event else None,
        )
        return Context(request, runtime.plugins, self.secrets, self.scratch)

    def name_worker(self) -> None:
        """Lets a tick find this process, if it is still at this attempt long after the timeout."""
        with suppress(OSError):  # On a full disk the job's start fails, and says why.
            deadline = time.monotonic() + self.steps.seconds_left
            Group.led_by(os.getpid(), deadline).save(self.scratch.worker)

    def check(self, command: Command) -> str | None:
        """Runs a command whose exit code is an answer. Returns why it failed, or None."""
        with not_counted():  # The job's timeout applies, and not the deadline of the hook.
            failure = self.steps.run(prepare(self.context, lambda _: command), is_last=False)
        if failure and failure.code != Reason.EXIT_CODE:
            raise AttemptEnded(failure)
        return failure.reason if failure else None

    def last_output(self) -> StepOutput:
        """What the last process printed, unless that asks for silence."""
        return StepOutput(*apply_silence(self.steps.logs["stdout"], self.job.silence))

    def carry_changes(self) -> dict[str, bytes]:
        if self.run.record_only:
            return {}
        return {name: new for name, new in self.carry.items() if new != self.carried.get(name, b"")}
