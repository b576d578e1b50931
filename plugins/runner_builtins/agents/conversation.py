"""One run of the built-in agent, on pydantic-ai."""

import asyncio
import os

from pydantic_ai import Agent, AgentRunResult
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
from runner_builtins.agents.expected import as_expected, repair_request
from runner_builtins.agents.fields import caps_of
from runner_builtins.agents.metered import MeteredModel
from runner_builtins.agents.scaffolding import answer_in, has_tool_call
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
    return asyncio.run(_talk(ctx, agent, task, caps_of(ctx.job)["max_turns"]))


async def _talk(ctx: Context, agent: Agent, task: str, turns: int) -> str:
    result = await _ask(agent, task, turns, None)
    answer = as_expected(ctx, _answer_of(result))
    if request := repair_request(ctx, answer):
        transcript.note("prompt", request)
        try:
            result = await _ask(agent, request, min(turns, result.usage.requests + 1), result)
            return as_expected(ctx, _answer_of(result))
        except JobError as error:  # The run then fails for what was wrong with the first reply.
            transcript.note("no repair", error)
    return answer


async def _ask(
    agent: Agent, prompt: str, turns: int, earlier: AgentRunResult[str] | None
) -> AgentRunResult[str]:
    history, usage = (earlier.all_messages(), earlier.usage) if earlier else (None, None)
    limits = UsageLimits(request_limit=turns)
    try:
        return await agent.run(prompt, message_history=history, usage=usage, usage_limits=limits)
    except UsageLimitExceeded:
        cause = f"the model had not finished after {turns} turns"
        raise JobError(cause, "max_turns", permanent=True) from None
    except FallbackExceptionGroup as group:
        raise none_could_answer(group.exceptions) from None
    except UnexpectedModelBehavior as error:
        raise JobError(f"the model's reply was unusable: {error.message}", "bad_reply") from None


def _answer_of(result: AgentRunResult[str]) -> str:
    answer = answer_in(result.output)
    if has_tool_call(answer):
        cause = "the model wrote a tool call as text; its server or template may not support tools"
        raise JobError(cause, "bad_reply")
    was_cut = result.response.finish_reason == "length"
    return answer + "\n\n[The reply was cut off at its token limit.]" * was_cut
