"""From a word of the command line to the JSON value that it stands for."""

from contextlib import suppress
from typing import Any

import msgspec
import orjson


def json_or_text(text: str) -> Any:
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(text)
    return text


def in_shape(text: str, shape: Any) -> Any:
    """Its value as JSON if that fits the shape, and otherwise the text as it was typed."""
    if not isinstance(value := json_or_text(text), str):
        with suppress(msgspec.ValidationError):
            msgspec.convert(value, shape)
            return value
    return text
