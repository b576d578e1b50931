"""A script's part in a real run: in shadow, in the model's place, or under a spot check."""

from collections.abc import Callable

from runner.base.errors import JobError
from runner.engine.attempt import Attempt, AttemptEnded, StepOutput
from runner.engine.perform import verify
from runner.features.graduation.agreement import agrees
from runner.features.graduation.candidate import Answer, Candidate
from runner.features.graduation.cases import fed_text
from runner.features.graduation.digests import digest_of, follow_edit
from runner.features.graduation.state import SPOT_CHECK_EVERY, Note, Script, Verdict
from runner.model.lifecycle import Status
from runner.secrets import fields_without_secrets

_MOST_KEPT = 2000  # Characters of an answer that disagrees.


def answer(
    attempt: Attempt, ask_model: Callable[[], StepOutput], script: Script, note: Note
) -> StepOutput:
    """Fills in `note`, from which the end of the run works out what follows for the script."""
    runtime, job, context = attempt.runtime, attempt.job, attempt.context
    follow_edit(script, digest_of(runtime.home, job, script.path))
    note.digest, note.was_promoted = script.digest, script.is_promoted
    # Masked as in the record that the script was checked against.
    event = fields_without_secrets(context.event, attempt.secrets.redactor)
    fed = fed_text(event, context.inputs)

    candidate = Candidate(job, runtime.home.root / script.path, script.is_accepted)
    said = candidate.answer(runtime, attempt.steps, attempt.run.id, attempt.run.slot, fed)
    own = StepOutput(said.text, said.silence, "markdown", is_trusted=False)
    if script.is_promoted and not said.failure:
        said = _if_as_expected(attempt, own, said)
    if said.failure:
        note.verdict = Verdict.DECLINED if said.has_declined else Verdict.FAILED
        note.detail = said.failure
        attempt.steps.log(f"The model is asked, since {note.in_words()}.")
        return ask_model()

    reply = None
    if not script.is_promoted:
        reply = _verified(attempt, ask_model())
    elif script.unchecked + 1 >= SPOT_CHECK_EVERY:
        reply = _spot_check(attempt, ask_model)
    else:
        note.saved = script.usual
    if reply is None:
        note.verdict = Verdict.ANSWERED
        attempt.steps.show(own.text)
        return own
    note.verdict = Verdict.AGREED
    if not agrees(said.text, reply.text, fed, script.agree):
        note.verdict, note.detail = Verdict.DISAGREED, said.text[:_MOST_KEPT]
        attempt.steps.log(f"The script disagreed. It said:\n{note.detail or '(nothing)'}")
    return reply


def _verified(attempt: Attempt, reply: StepOutput) -> StepOutput:
    """A reply that fails the job's checks says nothing for or against the script."""
    verify(attempt, reply)
    return reply


def _if_as_expected(attempt: Attempt, output: StepOutput, said: Answer) -> Answer:
    try:
        verify(attempt, output)
    except JobError as error:
        return Answer(failure=f"failed a check: {error}")
    return said


def _spot_check(attempt: Attempt, ask_model: Callable[[], StepOutput]) -> StepOutput | None:
    """None if the model has no valid answer. The script's then stands, and the check stays due."""
    try:
        return _verified(attempt, ask_model())
    except AttemptEnded as ended:
        if ended.outcome.status not in (Status.FAILED, Status.TIMEOUT):
            raise
        cause = ended.outcome.reason
    except JobError as error:
        cause = str(error)
    attempt.steps.log(f"The spot check is put off, since the model failed: {cause}")
    return None
