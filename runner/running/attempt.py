"""One attempt at a run: gates, then the collect step, then the agent."""

from hashlib import sha256

from runner.errors import JobError, RunnerError, explain
from runner.files import write_atomically
from runner.ledger.runs import Outcome, Run
from runner.outbox.compose import Letter, letter_for, notice_for
from runner.pipeline import collected, gates, inputs
from runner.pipeline.collected import Collected
from runner.plugins.context import Assignment, Context, Input
from runner.registry.model import Gate, Job
from runner.running.prepare import prepare_agent, prepare_gate, prepare_process
from runner.running.scratch import Scratch
from runner.running.silence import apply_silence
from runner.running.steps import Echo, Steps
from runner.runtime import Runtime
from runner.times import iso

MAX_CHECKPOINT_BYTES = 4 << 20
_MAX_REASON = 500
_SILENCES = {
    "no_output": "nothing to report",
    "silence_marker": "silenced by its marker",
    "wake_gate": 'silenced by {"wakeAgent": false}',
}


class _Ended(Exception):
    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class Attempt:
    """A `rehearsal` runs the job but keeps and passes on nothing except its logs.

    `given` are the inputs of a guest run, whose upstream jobs are in another ledger.
    """

    def __init__(
        self,
        runtime: Runtime,
        run: Run,
        job: Job,
        echo: Echo | None = None,
        rehearsal: bool = False,
        given: list[Input] | None = None,
    ) -> None:
        self.run = run
        self.job = job
        self.rehearsal = rehearsal
        self.scratch = Scratch(runtime.home, run.id)
        self.letter: Letter | None = None
        self._runtime = runtime
        self._given = given
        self._secrets = runtime.secrets()
        self._steps = Steps(runtime, self.scratch, job.timeout, self._secrets.redactor, echo or {})
        self._carried = runtime.ledger.jobs.carried(run.job_id)

    def perform(self) -> Outcome:
        try:
            outcome = self._perform()
        except _Ended as ended:
            outcome = ended.outcome
        except inputs.TooOld as error:
            outcome = error.outcome
        except (RunnerError, OSError, ValueError) as error:
            code = error.code if isinstance(error, JobError) else "start_failed"
            outcome = Outcome("failed", code, explain(error))
        outcome.logs = self._steps.logs
        if outcome.reason:
            outcome.reason = self._secrets.redactor.text(outcome.reason)[:_MAX_REASON]
        if self.rehearsal:
            outcome.carry, self.letter = {}, None
        return outcome

    def _perform(self) -> Outcome:
        job, context = self.job, self._context()
        for gate in job.require:
            self._pass(gate, context)
        if not job.executor:
            return self._succeed(context, self._ask_agent(context), {})

        found, silence = self._collect(context)
        digest = sha256(found.text.encode()).digest() if job.only_if_changed and found.text else b""
        carry = {"checkpoint": found.checkpoint, collected.NAME: b"", "digest": digest}
        if digest and digest == self._carried.get("digest"):
            reason = "the collected text is the same as last time"
            return Outcome("skipped", "unchanged", reason, 0, carry=self._changes(carry))
        if silence or not job.agent:
            return self._succeed(context, (found.text, silence), carry)

        if not self.rehearsal:
            with self._runtime.ledger.transaction():
                collected.keep(self._runtime, self.run, found)
            self._carried = self._runtime.ledger.jobs.carried(self.run.job_id)
        context.inputs.append(Input(None, iso(found.collected_at, job.zone), found.text))
        return self._succeed(context, self._ask_agent(context), carry)

    def _context(self) -> Context:
        runtime, run, job = self._runtime, self.run, self.job
        assignment = Assignment(
            str(runtime.home.root),
            runtime.settings,
            job,
            run.id,
            run.slot,
            run.trigger,
            runtime.clock,
        )
        context = Context(assignment, runtime.plugins, self._secrets)
        if self._given is None:
            context.inputs = inputs.upstream_of(runtime.ledger, run, job, runtime.clock.now())
        else:
            context.inputs = self._given
        self.scratch.context.write_bytes(inputs.as_file(job, context.inputs).encode())
        self.scratch.checkpoint.write_bytes(self._carried.get("checkpoint", b""))
        return context

    def _pass(self, gate: Gate, context: Context) -> None:
        if gate.command:
            failure = self._steps.run(prepare_gate(context, gate.command), is_last=False)
            if failure and failure.code != "exit_code":
                raise _Ended(failure)
            reason = failure and f"the required command ended with {failure.reason}"
        else:
            reason = gates.unmet(gate, context, self._runtime.clock.now())
        if reason:
            if gate.report:
                self.letter = notice_for(self.job, context.slot, f"was skipped: {reason}")
            raise _Ended(Outcome("skipped", "gate_unmet", reason))

    def _collect(self, context: Context) -> tuple[Collected, str | None]:
        if unhandled := collected.waiting(self._carried):
            if collected.suits(unhandled, self.run, self.job):
                when = iso(unhandled.collected_at, self.job.zone)
                self._steps.note(f"Resuming from the text that was collected at {when}.")
                return unhandled, None
            if not self.rehearsal:
                with self._runtime.ledger.transaction():
                    collected.set_aside(
                        self._runtime, self.run, self.job, unhandled, "has moved on"
                    )
        if failure := self._steps.run(prepare_process(context), is_last=not self.job.agent):
            raise _Ended(failure)
        text, silence = apply_silence(self._steps.logs["stdout"], self.job.silence)
        now, step = self._runtime.clock.now(), collected.step_of(self.job)
        return Collected(text, self._checkpoint(), now, step, self.run.upstream), silence

    def _ask_agent(self, context: Context) -> tuple[str, str | None]:
        self.scratch.checkpoint.write_bytes(b"")  # It is the collect step's, and is safe with us.
        context.seconds_left = self._steps.seconds_left
        if failure := self._steps.run(prepare_agent(context)):
            failure.in_agent = True
            raise _Ended(failure)
        text, silence = apply_silence(self._steps.logs["stdout"], self.job.silence)
        if silence == "no_output":
            raise _Ended(
                Outcome("failed", "empty_reply", "the model's reply was empty", in_agent=True)
            )
        return text, silence

    def _succeed(
        self, context: Context, result: tuple[str, str | None], carry: dict[str, bytes]
    ) -> Outcome:
        (output, silence), job = result, self.job
        if output and not self.rehearsal:
            if job.save_to:
                _save(context, job.save_to, output)
            home, redactor = self._runtime.home, self._secrets.redactor
            # Text that a model was fed could have talked it into attaching what lies in state/.
            folders = [self.scratch.output, *([] if job.agent and context.inputs else [home.state])]
            self.letter = letter_for(home, job, context.slot, output, folders, redactor)
        reason = _SILENCES.get(silence or "")
        return Outcome("ok", silence, reason, 0, output, carry=self._changes(carry))

    def _changes(self, carry: dict[str, bytes]) -> dict[str, bytes]:
        return {name: new for name, new in carry.items() if new != self._carried.get(name, b"")}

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


def _save(context: Context, path: str, output: str) -> None:
    try:
        write_atomically(context.path(path), f"{output}\n".encode())
    except OSError as error:
        raise JobError(f"save_to failed: {explain(error)}", "save_failed") from None
