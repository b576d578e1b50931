"""What a run was given. It is kept among the run's logs, and so is pruned with them."""

from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from runner.engine.attempt import Attempt
from runner.model.job import Job
from runner.plugins.context import Input
from runner.secrets import Redactor, fields_without_secrets

INPUTS, CALLS, CHECKPOINT = "inputs", "calls", "checkpoint"  # The names of the logs.
MAX_CALLS_BYTES, MAX_CHECKPOINT_BYTES = 2 << 20, 64 << 10
# These do not bear on what a run says, and a target may hold a token.
_LEFT_OUT = ("name", "deliver", "alert", "alert_is_borrowed", "enabled", "queue")


class Recording(msgspec.Struct, omit_defaults=True):
    definition: dict[str, Any]
    context: list[Input] = []
    collected: Input | None = None  # Of a job with a prompt. Its text is empty if it was silent.
    event: Any = None


class Checkpoint(msgspec.Struct):
    """The one that a run found, if it left another. That of any other run can be worked out."""

    content: bytes | None  # None if it was too large to keep.


def logs_for(attempt: Attempt) -> dict[str, str]:
    job, context, redactor = attempt.job, attempt.context, attempt.secrets.redactor
    # Collected text has been redacted already, and so has the output of other jobs.
    recording = Recording(definition_of(job, redactor), [i for i in context.inputs if i.job])
    if context.event:
        recording.event = fields_without_secrets(context.event, redactor)
    logs = {}
    if job.agent:
        fed = (each for each in context.inputs if not each.job)
        recording.collected = next(fed, Input(None, "", "") if attempt.collected else None)
        with suppress(FileNotFoundError), open(attempt.scratch.calls, "rb") as file:
            logs[CALLS] = redactor.mask(file.read(MAX_CALLS_BYTES)).decode(errors="replace")
    if "checkpoint" in attempt.carry_changes() and not attempt.run.is_past:
        found = attempt.carried.get("checkpoint", b"")
        kept = redactor.mask(found) if len(found) <= MAX_CHECKPOINT_BYTES else None
        logs[CHECKPOINT] = msgspec.json.encode(Checkpoint(kept)).decode()
    return logs | {INPUTS: msgspec.json.encode(recording).decode()}


def definition_of(job: Job, redactor: Redactor) -> dict[str, Any]:
    """Its fields in one table, as JSON values."""
    fields = msgspec.to_builtins(replace(job, schedule=None, meta=None))
    fields |= {key.rpartition(".")[2]: each for key, each in fields.pop("fields", {}).items()}
    zone = {"timezone": fields.pop("timezone")}
    kept = {key: value for key, value in fields.items() if key not in _LEFT_OUT}
    return zone | dict(fields_without_secrets(kept, redactor))
