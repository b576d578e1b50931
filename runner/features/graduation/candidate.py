"""Running a script on one input, in a real run or against the record."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from runner.base.errors import JobError, RunnerError
from runner.engine.attempt import AttemptEnded
from runner.engine.runtime import Runtime
from runner.engine.silence import apply_silence
from runner.features.graduation import sandbox
from runner.features.graduation.cases import Case
from runner.model.job import Job
from runner.model.lifecycle import Status
from runner.model.run import Reason, Trigger
from runner.plugins.context import Context, RunRequest
from runner.plugins.prepare import prepare_executor
from runner.process.scratch import Scratch
from runner.process.steps import Steps
from runner.process.supervise import Process

DECLINED = 75  # EX_TEMPFAIL: "not a case that I know".
MOST_SECONDS = 30
UNTRUSTED = "# Written by a model. While this line is here, it runs only in a sandbox."
_OF_THE_COLLECT_STEP = ("args", "interpreter", "command", "collector")


class Answer(NamedTuple):
    text: str = ""  # Empty for silence.
    silence: Reason | None = None
    failure: str | None = None  # Then there is no answer. It reads as "its script ___".
    has_declined: bool = False


Ask = Callable[[Case], Answer]


class Candidate(NamedTuple):
    job: Job
    file: Path
    is_accepted: bool = False

    @property
    def is_untrusted(self) -> bool:
        with open(self.file, "rb") as file:
            return UNTRUSTED.encode() in file.read(4096)

    def answer(self, runtime: Runtime, steps: Steps, run_id: int, slot: int, fed: str) -> Answer:
        """Raises AttemptEnded if the run itself is to stop."""
        try:
            process = replace(self._process(self.context(runtime, run_id, slot)), stdin=fed)
        except (JobError, OSError) as error:
            return Answer(failure=f"could not start: {error}")
        timeout = min(MOST_SECONDS, steps.seconds_left / 3)  # The model may need the rest.
        ending = steps.run(process, is_last=False, timeout=timeout)
        if not ending:
            return Answer(*apply_silence(steps.logs["stdout"], self.job.silence))
        if ending.status in (Status.CANCELLED, Status.INTERRUPTED):
            raise AttemptEnded(ending)
        if ending.exit_code == DECLINED:
            return Answer(failure="left it to the model", has_declined=True)
        return Answer(failure=f"failed: {ending.reason}")

    def answer_case(self, runtime: Runtime, case: Case) -> Answer:
        with _outside_any_run(runtime) as (scratch, steps):
            try:
                slot = int(case.slot.timestamp())
                return self.answer(runtime, steps, scratch.run_id, slot, case.input)
            except AttemptEnded:
                raise RunnerError("the check was stopped") from None

    def context(self, runtime: Runtime, run_id: int = 0, slot: int = 0) -> Context:
        """That of the job, as if the file were its `script`."""
        kept = {k: v for k, v in self.job.fields.items() if k not in _OF_THE_COLLECT_STEP}
        job = replace(
            self.job, executor="script", params={}, fields=kept | {"script": str(self.file)}
        )
        home, settings = str(runtime.home.root), runtime.settings
        request = RunRequest(home, settings, job, run_id, slot, Trigger.MANUAL, runtime.clock)
        return Context(request, runtime.plugins, runtime.secrets())

    def _process(self, context: Context) -> Process:
        if not self.is_untrusted:
            return prepare_executor(context)
        env = {name: context.env[name] for name in ("LANG", "RUNNER_JOB", "RUNNER_SLOT")}
        if self.is_accepted:
            return Process([*sandbox.PYTHON, str(self.file)], env, Path("/"), "")
        if not (argv := sandbox.confined(self.file, context.env["PATH"], context.home)):
            raise JobError("there is no sandbox, and nobody has accepted it")
        return Process(argv, env, Path("/"), "")


@contextmanager
def _outside_any_run(runtime: Runtime) -> Iterator[tuple[Scratch, Steps]]:
    import psutil

    scratch, redactor = Scratch(runtime.home, -os.getpid()), runtime.secrets().redactor
    for folder in runtime.home.scratch.glob("-[0-9]*"):  # Left by a check that was killed.
        if not psutil.pid_exists(-int(folder.name)):
            Scratch(runtime.home, int(folder.name)).remove()
    scratch.create()
    try:
        scratch.fill(checkpoint=b"", event=None)
        seconds, stop = 3 * MOST_SECONDS, lambda: runtime.stop_signal
        yield scratch, Steps(scratch, seconds, redactor, {}, stop, tethered=True)
    finally:
        scratch.remove()
