"""A model whose every request is sized to the budget, recorded, and timed."""

import asyncio
import time
from bisect import bisect_right
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from pydantic_ai import exceptions as errors
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings
from pydantic_core import to_json

from runner.api import Context, JobError, Reservation, Usage, format_duration
from runner_builtins.agents import transcript
from runner_builtins.agents.clients import model_for
from runner_builtins.agents.cooldowns import Cooldown, Unavailable
from runner_builtins.agents.endpoints import Endpoint
from runner_builtins.agents.scaffolding import answer_in

DEFAULT_OUTPUT_TOKENS, LEAST_OUTPUT_TOKENS = 8192, 256
DEFAULT_TIMEOUT = 300
_FRAMING_TOKENS = 800  # What a provider adds of its own, mostly about how to call tools.
_RETRY_WAITS, _LONGEST_RETRY_WAIT = (1, 3), 30


class MeteredModel(WrapperModel):
    def __init__(self, ctx: Context, endpoint: Endpoint, deadline: float, fallbacks: int) -> None:
        super().__init__(model_for(endpoint))
        self._ctx = ctx
        self._endpoint = endpoint
        self._deadline = deadline
        self._fallbacks = fallbacks
        self._cooldown = Cooldown(ctx, endpoint)
        self._given_up: Unavailable | None = None
        self._counted = 0, 0  # How many messages the provider has counted, and their tokens.

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        if failure := self._given_up or self._cooldown.refusal(bool(self._fallbacks)):
            raise failure
        # With a fallback waiting, there is no reason to try again here.
        waits = iter(() if self._fallbacks else _RETRY_WAITS)
        while True:
            try:
                return await self._request_once(messages, model_request_parameters)
            except Unavailable as failure:
                transcript.note("error", failure)
                wait = (
                    next(waits, None) if failure.code in ("rate_limit", "provider_down") else None
                )
                if wait is None or (failure.retry_after or 0) > _LONGEST_RETRY_WAIT:
                    self._given_up = failure
                    self._cooldown.start(failure)
                    raise
                await asyncio.sleep(wait if failure.retry_after is None else failure.retry_after)

    async def _request_once(
        self, messages: list[ModelMessage], parameters: ModelRequestParameters
    ) -> ModelResponse:
        meter = self._ctx.meter
        reservation, max_tokens = self._reserve(self._most_input_tokens(messages, parameters))
        seconds = self._ctx.job.fields.get("model_timeout") or DEFAULT_TIMEOUT
        if self._fallbacks:  # Each must get its turn within the job's timeout.
            seconds = min(seconds, (self._deadline - time.monotonic()) / (self._fallbacks + 2))
        settings = ModelSettings(max_tokens=max_tokens, timeout=seconds + 5)
        try:
            async with asyncio.timeout(seconds):
                reply = await self.wrapped.request(messages, settings, parameters)
        except (TimeoutError, errors.ModelAPIError) as error:
            if _may_be_billed(error):
                meter.abandon()
            else:
                meter.release(reservation)
            raise self._failure(error, seconds) from None

        read, written = reply.usage.input_tokens, reply.usage.output_tokens
        meter.settle(reservation, Usage(1, read, written, self._cost(reply, reservation)))
        self._counted = (len(messages), read) if read else (0, 0)
        calls = [f"{call.tool_name}({call.args_as_json_str()})" for call in reply.tool_calls]
        heading = f"{self._endpoint.model}, {read:,} tokens in, {written:,} out"
        transcript.note(heading, "\n".join(filter(None, [reply.text, *calls])))
        self._cooldown.end()
        if not (reply.tool_calls or answer_in(reply.text or "")):
            raise self._empty_reply(reply, max_tokens)
        return reply

    def _empty_reply(self, reply: ModelResponse, max_tokens: int) -> JobError:
        if reply.finish_reason != "length":
            return JobError("the model's reply was empty", "empty_reply")
        allowed = self._ctx.job.fields.get("max_output_tokens", DEFAULT_OUTPUT_TOKENS)
        remedy = 'raise "max_output_tokens"'
        if max_tokens < allowed:
            remedy = 'the budget allowed less than "max_output_tokens", so raise the budget'
        cause = f"the model spent all {max_tokens:,} tokens of its reply on reasoning; {remedy}"
        return JobError(cause, "empty_reply", permanent=True)

    def _most_input_tokens(
        self, messages: list[ModelMessage], parameters: ModelRequestParameters
    ) -> int:
        """A token is at least a byte. What the provider has already counted needs no such bound."""
        counted, tokens = self._counted
        # The library's adapter for messages would first spend a fifth of a second on its schema.
        new = to_json([message.parts for message in messages[counted:]], bytes_mode="base64")
        instructions = to_json([getattr(message, "instructions", "") for message in messages])
        tools = [
            (tool.name, tool.description, tool.parameters_json_schema)
            for tool in parameters.function_tools
        ]
        opening = _FRAMING_TOKENS + len(repr(tools).encode()) if tools else 0
        return len(new) + (tokens or len(instructions) + opening)

    def _reserve(self, read: int) -> tuple[Reservation, int]:
        """Returns also the longest reply that the reservation covers."""
        meter, model, price = self._ctx.meter, self._endpoint.model, self._endpoint.pricing
        longest = self._ctx.job.fields.get("max_output_tokens", DEFAULT_OUTPUT_TOKENS)
        if not price:
            return meter.reserve(model, None, None), longest
        shortest = min(longest, LEAST_OUTPUT_TOKENS)
        # A request that hangs keeps its reservation, and must leave a fallback something.
        share = 0.5 if self._fallbacks else 1
        reservation = meter.reserve(model, price(read, shortest), price(read, longest), share=share)
        lengths = range(shortest, longest + 1)
        too_long = bisect_right(
            lengths, reservation.usd or 0, key=lambda tokens: price(read, tokens)
        )
        return reservation, lengths[too_long - 1]

    def _cost(self, reply: ModelResponse, reservation: Reservation) -> float | None:
        usage, price = reply.usage, self._endpoint.pricing
        if not (usage.input_tokens or usage.output_tokens):  # The server did not say.
            return reservation.usd
        billed = _billed(reply.provider_details or {})
        if not self._endpoint.has_own_price:
            if isinstance(billed, int | float):
                return billed
            with suppress(LookupError):
                return float(reply.cost().total_price) if price else None  # Knows cache discounts.
        return price(usage.input_tokens, usage.output_tokens) if price else None

    def _failure(self, error: Exception, seconds: float) -> JobError:
        model = self._endpoint.model
        if isinstance(error, TimeoutError):
            return Unavailable(f"{model} gave no answer in {format_duration(seconds)}", "no_answer")
        said = f"{model}: {_in_words(error)}"
        host = urlsplit(self._endpoint.url).hostname
        provider = f"The provider {self._endpoint.provider} ({host})"
        match error:
            case errors.ModelQuotaExceededError():
                failure = Unavailable(said, "quota", shared_cause=provider)
            case errors.ModelRateLimitError():
                failure = Unavailable(said, "rate_limit")
            case (
                errors.ModelUnavailableError()
                | errors.ModelServerError()
                | errors.ModelConnectionError()
            ):
                failure = Unavailable(said, "provider_down")
            case errors.ModelAuthenticationError():
                return JobError(said, "bad_key", shared_cause=provider)
            case errors.ModelRequestRejectedError() if getattr(error, "status_code", 0) != 200:
                return JobError(said, "request_refused")
            case _ if (
                getattr(error, "status_code", 200) == 200
            ):  # A gateway's error, sent as a 200.
                failure = Unavailable(said, "provider_down")
            case _:
                return JobError(said, "request_refused")
        failure.retry_after = getattr(error, "retry_after", None)
        return failure


def _billed(details: dict[str, Any]) -> float | None:
    """With the user's own key for the provider behind it, OpenRouter's `cost` is only its fee."""
    if not details.get("is_byok"):
        return details.get("cost")
    upstream = details.get("upstream_inference_cost")
    return None if upstream is None else upstream + details.get("cost", 0)


def _may_be_billed(error: BaseException) -> bool:
    """Whether the request may have reached the model, though no answer came back."""
    if not isinstance(error, TimeoutError | errors.ModelConnectionError):
        return False
    causes: list[BaseException] = [error]
    while inner := causes[-1].__cause__:
        causes.append(inner)
    return not any(type(cause).__name__ in ("ConnectError", "ConnectTimeout") for cause in causes)


def _in_words(error: Exception) -> str:
    body, status = getattr(error, "body", None), getattr(error, "status_code", None)
    while isinstance(body, dict):
        body = body.get("message") or body.get("error")
    said = " ".join(str(body or getattr(error, "message", error)).split())[:200]
    return f"{status} {said}" if status else said
