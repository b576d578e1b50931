"""The model libraries import modules and build schemas on first use, for half a second."""

from contextlib import suppress
from importlib import import_module

_MODULES = [
    "anthropic.resources.beta.messages.messages",
    "anyio._backends._asyncio",
    "anyio.streams.memory",
    "anyio.streams.tls",
    "genai_prices.data",
    "openai.resources.chat.completions.completions",
    "pydantic_ai.models.anthropic",
    "pydantic_ai.models.openai",
]
_REPLY_TYPES = ("anthropic.types.beta.beta_message", "openai.types.chat.chat_completion")


def prepare_model_libraries():
    from pydantic import BaseModel
    from pydantic_ai.messages import ModelMessagesTypeAdapter

    for name in _MODULES:
        with suppress(ImportError):  # A release that moves one costs only time.
            import_module(name)
    ModelMessagesTypeAdapter.rebuild()
    for model in _subclasses(BaseModel):
        if model.__module__.startswith(("pydantic_ai.", *_REPLY_TYPES)):
            model.model_rebuild(raise_errors=False)


def _subclasses(base):
    return {each for child in base.__subclasses__() for each in (child, *_subclasses(child))}
