"""One run of the built-in agent, on pydantic-ai."""

import asyncio
import os

from pydantic_ai import Agent
from pydantic_ai.exceptions import (
    FallbackExceptionGroup,
    UnexpectedModelBehavior,
    UsageLimitExceeded,
)
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.usage import UsageLimits

from runner.api import Context, JobError
from runner_builtins.agents import transcript
from runner_builtins.agents.cooldowns import Unavailable, none_could_answer
from runner_builtins.agents.endpoints import Endpoint
from runner_builtins.agents.fields import caps_of
from runner_builtins.agents.metered import MeteredModel
from runner_builtins.agents.toolsets import toolsets_for


def converse(
    ctx: Context, endpoints: list[Endpoint], instructions: str, task: str, deadline: float
) -> str:
    os.environ.update(PYDANTIC_AI_NO_BANNER="1", PYDANTIC_AI_NO_VERSION_CHECK="1")
    models = [
        MeteredModel(ctx, endpoint, deadline, fallbacks=len(endpoints) - place - 1)
        for place, endpoint in enumerate(endpoints)
    ]
    agent = Agent(
        FallbackModel(*models, fallback_on=(Unavailable,)),
        instructions=instructions,
        toolsets=toolsets_for(ctx),
        retries={"tools": 3, "output": 0},
    )
    transcript.note("instructions", instructions)
    transcript.note("prompt", task)
    turns = caps_of(ctx.job)["max_turns"]
    try:
        result = asyncio.run(agent.run(task, usage_limits=UsageLimits(request_limit=turns)))
    except UsageLimitExceeded:
        raise JobError(
            f"the model had not finished after {turns} turns", "max_turns", permanent=True
        ) from None
    except FallbackExceptionGroup as group:
        raise none_could_answer(group.exceptions) from None
    except UnexpectedModelBehavior as error:
        if not any(model.last_reply_was_empty for model in models):
            raise JobError(
                f"the model's reply was unusable: {error.message}", "bad_reply"
            ) from None
        raise JobError("the model's reply was empty", "empty_reply") from None
    was_cut = result.response.finish_reason == "length" and result.output.strip()
    return result.output + ("\n\n[The reply was cut off at its token limit.]" if was_cut else "")
