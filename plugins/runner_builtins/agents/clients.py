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
    from pydantic_ai.models.openai import OpenAIChatModel

    client = AsyncOpenAI(api_key=endpoint.key, base_url=endpoint.url, max_retries=0)
    if endpoint.provider == "openrouter":
        from pydantic_ai.models.openrouter import OpenRouterModel
        from pydantic_ai.providers.openrouter import OpenRouterProvider

        return OpenRouterModel(endpoint.name, provider=OpenRouterProvider(openai_client=client))
    if endpoint.provider == "ollama":
        from pydantic_ai.providers.ollama import OllamaProvider

        return OpenAIChatModel(endpoint.name, provider=OllamaProvider(openai_client=client))

    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    # Other servers may ignore OpenAI's newer name for the limit, and all know `max_tokens`.
    limit_name = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=endpoint.is_official)
    provider = OpenAIProvider(openai_client=client)
    return OpenAIChatModel(endpoint.name, provider=provider, profile=limit_name)
