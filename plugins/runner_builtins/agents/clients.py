"""pydantic-ai's model for an endpoint. Each provider's SDK is imported only for its own models."""

from pydantic_ai.models import Model

from runner_builtins.agents.endpoints import Endpoint


def model_for(endpoint: Endpoint) -> Model:
    """The SDKs' own retries are off: each request must pass the meter."""
    if endpoint.provider == "anthropic":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        url = endpoint.url.removesuffix("/v1")  # The SDK adds it.
        anthropic = AsyncAnthropic(api_key=endpoint.key, base_url=url, max_retries=0)
        return AnthropicModel(endpoint.name, provider=AnthropicProvider(anthropic_client=anthropic))

    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import (
        OpenAIChatModel,
        OpenAIResponsesModel,
        OpenAIResponsesModelSettings,
    )
    from pydantic_ai.profiles.openai import OpenAIModelProfile

    client = AsyncOpenAI(api_key=endpoint.key, base_url=endpoint.url, max_retries=0)
    # The library would cut out `<think>` even in code, so `scaffolding` does that instead.
    profile = OpenAIModelProfile(thinking_tags=("<\0>", "</\0>"))
    if endpoint.provider == "openrouter":
        from pydantic_ai.models.openrouter import OpenRouterModel
        from pydantic_ai.providers.openrouter import OpenRouterProvider

        router = OpenRouterProvider(openai_client=client)
        return OpenRouterModel(endpoint.name, provider=router, profile=profile)
    if endpoint.provider == "ollama":
        from pydantic_ai.providers.ollama import OllamaProvider

        ollama = OllamaProvider(openai_client=client)
        return OpenAIChatModel(endpoint.name, provider=ollama, profile=profile)

    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(openai_client=client)
    if endpoint.is_official:  # OpenAI's newest models take tools only on this API.
        # Unlike Chat Completions, it would otherwise keep each conversation on OpenAI's side.
        unstored = OpenAIResponsesModelSettings(openai_store=False)
        return OpenAIResponsesModel(endpoint.name, provider=provider, settings=unstored)
    # Other servers may ignore OpenAI's newer name for the limit, and all know `max_tokens`.
    profile["openai_chat_supports_max_completion_tokens"] = False
    # A gateway may translate tools for those newest models, so it is asked and not refused here.
    profile["openai_chat_function_tools_require_reasoning_off"] = False
    return OpenAIChatModel(endpoint.name, provider=provider, profile=profile)
