"""The steps of an attempt: admit, collect, judge, verify, release. Nothing is recorded here."""

import math
import time
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import NamedTuple, TypeVar, cast

from runner.base.errors import JobError, RunnerError, explain
from runner.base.files import write_atomically
from runner.base.placeholders import expand_path
from runner.base.text import without_terminal_codes
from runner.base.times import span_of_days
from runner.engine.attempt import Attempt, AttemptEnded, StepOutput
from runner.engine.hooks import features
from runner.engine.outbox.compose import message_for, notice_for
from runner.engine.runtime import Runtime
from runner.model.decisions import Hold, Skip
from runner.model.job import Job
from runner.model.lifecycle import LIVE, Status
from runner.model.message import NewMessage
from runner.model.run import Outcome, Reason, Result, Run
from runner.plugins.boundary import fail_run_of, handling_failures
from runner.plugins.context import Input
from runner.plugins.prepare import prepare_executor

MAX_CHECKPOINT_BYTES = 4 << 20
_MAX_REASON = 500
_SILENCES: dict[Reason | None, str] = {
    Reason.NO_OUTPUT: "nothing to report",
    Reason.SILENCE_MARKER: "silenced by its marker",
    Reason.WAKE_GATE: 'silenced by {"wakeAgent": false}',
}


class Held(NamedTuple):
    reason: str
    until: float | None
    by: str | None
    result: Result | None = None  # None if the run is held before its work.


Ending = TypeVar("Ending")


def perform(attempt: Attempt, on_admitted: Callable[[], object] = lambda: None) -> Result | Held:
    """Calls `on_admitted` unless the run is held before its work, or has been admitted before."""
    attempt.name_worker()
    if held := attempt.held:
        attempt.steps.logs.update(held.outcome.logs)
        return _guarded(attempt, lambda: _release(attempt, held))
    refusal = _guarded(attempt, lambda: _admit(attempt))
    if not isinstance(refusal, Held):
        on_admitted()
    if refusal:
        return refusal
    ending = _guarded(attempt, lambda: _work(attempt))
    for feature in features():
        feature.worked(attempt)
    return ending


def _admit(attempt: Attempt) -> Result | Held | None:
    runtime, context, inputs = attempt.runtime, attempt.context, attempt.given_inputs
    found = find_inputs(runtime, attempt.run, attempt.job) if inputs is None else inputs
    if isinstance(found, Skip):
        return _skipped(attempt, found)
    context.inputs = found
    attempt.scratch.fill(checkpoint=attempt.carried.get("checkpoint", b""), event=attempt.event)
    for feature in features():
        feature.prepare(attempt)

    hook = runtime.plugins.hook.runner_admit
    decision = None if attempt.is_admitted else _ask(attempt, hook, check=attempt.check)
    decision = decision or _consent(attempt, None)
    if isinstance(decision, Hold) and attempt.run.record_only:
        decision = Skip(f"it would be held: {decision.reason}")
    if isinstance(decision, Hold):
        return _held(attempt, decision)
    return _skipped(attempt, decision) if decision else None


def find_inputs(runtime: Runtime, run: Run, job: Job) -> list[Input] | Skip:
    inputs = []
    for feature in features():
        if isinstance(found := feature.find_inputs(runtime, run, job), Skip):
            return found
        inputs += found
    return inputs


def _work(attempt: Attempt) -> Result | Held:
    attempt.context.began_at = time.time()
    judge = next((feature for feature in features() if feature.judges(attempt.job)), None)
    output = _collect(attempt, is_last=not judge) if attempt.job.executor or not judge else None
    if judge and (output is None or output.text):
        if output:
            judge.feed(attempt, output)
        step = partial(judge.judge, attempt)
        for feature in features():
            step = partial(feature.around_judge, attempt, step)
        output = step()
    assert output
    verify(attempt, output)

    reason, carry = _SILENCES.get(output.silence), attempt.carry_changes()
    outcome = Outcome(Status.OK, output.silence, reason, 0, output.text, carry=carry)
    if not output.text or attempt.run.record_only:
        return Result(outcome)
    return _release(attempt, Result(outcome, _message(attempt, output)))


def _collect(attempt: Attempt, *, is_last: bool) -> StepOutput:
    kept = [attempt.collected, *(feature.resume(attempt) for feature in features())]
    if not (output := next(filter(None, kept), None)):
        if failure := attempt.steps.run(prepare_executor(attempt.context), is_last=is_last):
            raise AttemptEnded(failure)
        output = attempt.last_output()
        attempt.carry["checkpoint"] = _read_checkpoint(attempt)
    attempt.collected = output
    try:
        for feature in features():
            feature.collected(attempt, output)
    except AttemptEnded as ended:
        if is_last and ended.outcome.shows_success:  # The work is done, and is no news.
            verify(attempt, output)
        raise
    return output


def verify(attempt: Attempt, output: StepOutput) -> None:
    """Raises JobError if a plugin rejects it. They are asked once, as a check may be costly."""
    if output.is_verified:
        return
    hook, logs = attempt.runtime.plugins.hook.runner_verify, attempt.steps.logs
    stdout = logs.get("stdout", "")
    try:
        with handling_failures(fail_run_of(attempt.job)):
            hook(ctx=attempt.context, output=output.text, check=attempt.check)
    except JobError as error:
        for feature in features() if error.start_over else ():
            feature.must_start_over(attempt)
        raise
    finally:
        logs["stdout"] = stdout  # The log is to show what the job printed, and not a check.
    output.is_verified = True


def _release(attempt: Attempt, result: Result) -> Result | Held:
    runtime, outcome = attempt.runtime, result.outcome
    decision = _ask(attempt, runtime.plugins.hook.runner_release, output=outcome.output)
    decision = decision or _consent(attempt, result)
    if isinstance(decision, Hold):
        return _held(attempt, decision, result)
    if isinstance(decision, Skip):
        skipped = _skipped(attempt, decision)
        skipped.outcome.carry = outcome.carry  # The input was handled, and must not come again.
        return skipped
    was_cancelled = attempt.held and runtime.ledger.runs.get(attempt.run.id).status not in LIVE
    if attempt.job.save_to and not was_cancelled and not _later_slot_was_saved_there(attempt):
        try:
            write_atomically(attempt.context.path(attempt.job.save_to), _as_saved(outcome.output))
        except OSError as error:
            raise JobError(f"save_to failed: {explain(error)}", Reason.SAVE_FAILED) from None
    return result


def _later_slot_was_saved_there(attempt: Attempt) -> bool:
    """A path names at most a slot's day and time, so two runs are enough to look at."""
    run, job, runs = attempt.run, attempt.job, attempt.runtime.ledger.runs
    if not run.is_past:
        return False
    day = attempt.context.slot.date()
    ends = span_of_days(day, day, job.zone)[1] - 1, math.inf
    found = (runs.last_with_output(run.job_id, end) for end in ends)
    slots = [run.slot, *(each.slot for each in found if each and each.slot > run.slot)]
    own, *later = (
        expand_path(job.save_to or "", job.name, datetime.fromtimestamp(slot, job.zone))
        for slot in slots
    )
    if own in later:
        attempt.steps.log(f"{own} was not replaced, since it holds the output of a later slot.")
    return own in later


def _ask(attempt: Attempt, hook: Callable[..., object], **arguments: object) -> Skip | Hold | None:
    """A run that has been held stays held while the plugins cannot give an answer."""
    holder = attempt.run.held_by
    if any(plugin.name == holder for plugin in attempt.runtime.plugins.failed):
        return Hold(f'the plugin "{holder}", which holds it, does not load', plugin=holder)
    try:
        with handling_failures(fail_run_of(attempt.job)):
            return cast(Skip | Hold | None, hook(ctx=attempt.context, **arguments))
    except JobError as error:
        if not (holder and error.code == Reason.PLUGIN_FAILED):
            raise
        return Hold(str(error), plugin=holder)


def _consent(attempt: Attempt, result: Result | None) -> Skip | Hold | None:
    return next(filter(None, (feature.consent(attempt, result) for feature in features())), None)


def _as_saved(output: str) -> bytes:
    return f"{output}\n".encode()


def _message(attempt: Attempt, output: StepOutput) -> NewMessage:
    home, job = attempt.runtime.home, attempt.job
    folders = [attempt.scratch.output, *([home.state] if output.is_trusted else [])]
    slot, redactor = attempt.context.slot, attempt.secrets.redactor
    # `save_to` is written only on release, and the message may attach it.
    unsaved = {attempt.context.path(job.save_to): _as_saved(output.text)} if job.save_to else {}
    return message_for(home, job, slot, output.text, output.format, folders, redactor, unsaved)


def _skipped(attempt: Attempt, skip: Skip) -> Result:
    news = f"was skipped: {attempt.secrets.redactor.text(skip.reason)}"
    notice = notice_for(attempt.job, attempt.context.slot, news) if skip.report else None
    return Result(Outcome(Status.SKIPPED, skip.code, skip.reason), notice)


def _held(attempt: Attempt, hold: Hold, result: Result | None = None) -> Held:
    if result:
        result.outcome.logs = attempt.steps.logs
    return Held(_safe(attempt, hold.reason), hold.until, hold.plugin, result)


def _guarded(attempt: Attempt, step: Callable[[], Ending]) -> Ending | Result:
    """Turns what a step raises into its result, and makes any result fit to be recorded."""
    result: Ending | Result
    try:
        result = step()
    except AttemptEnded as ended:
        result = Result(ended.outcome)
    except JobError as error:
        result = Result(Outcome(Status.FAILED, error.code, str(error)))
        result.outcome.shared_cause, result.outcome.permanent = error.shared_cause, error.permanent
    except (RunnerError, OSError, ValueError) as error:
        result = Result(Outcome(Status.FAILED, Reason.START_FAILED, explain(error)))
    if isinstance(result, Result):
        outcome = result.outcome
        outcome.logs, outcome.private_log = attempt.steps.logs, attempt.has_private_log
        outcome.reason = outcome.reason and _safe(attempt, outcome.reason)
    return result


def _safe(attempt: Attempt, reason: str) -> str:
    return attempt.secrets.redactor.text(without_terminal_codes(reason))[:_MAX_REASON]


def _read_checkpoint(attempt: Attempt) -> bytes:
    try:
        with open(attempt.scratch.checkpoint, "rb") as file:
            content = file.read(MAX_CHECKPOINT_BYTES + 1)
    except FileNotFoundError:
        return b""
    if len(content) > MAX_CHECKPOINT_BYTES:
        limit = MAX_CHECKPOINT_BYTES >> 20
        raise JobError(f"the checkpoint is over {limit} MiB; use state/", Reason.BAD_CHECKPOINT)
    return content
