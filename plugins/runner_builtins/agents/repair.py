"""Helping a model's reply into the shape that the job's `expect` asks for."""

import re

from runner.api import Context
from runner_builtins.expect.field import schemas_of

_SILENCE = r"(?i)[\W_]*+(NO[_ -]?REPLY|HEARTBEAT[_ ]OK|SILENT)[\W_]*+"


def as_expected(ctx: Context, reply: str) -> str:
    if not schemas_of(ctx.job):
        return reply
    from runner_builtins.expect.shape import without_fence

    return without_fence(reply)


def repair_request(ctx: Context, reply: str) -> str | None:
    for schema in () if re.fullmatch(_SILENCE, reply) else schemas_of(ctx.job):
        from runner_builtins.expect.shape import flaw_in

        if flaw := flaw_in(reply, schema):
            return f"The check of your reply found {flaw}. Reply with the corrected JSON alone."
    return None
