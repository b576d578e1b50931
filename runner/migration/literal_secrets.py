"""Secrets that were typed into a prompt, a command or a script."""

import re
from collections.abc import Callable
from typing import Any

# The named group `value`, where there is one, is the secret. The rest only announces it.
_SHAPES = [
    r"\b(?:sk|pk|rk)[-_](?=[\w-]*[A-Za-z0-9]{16})[\w-]{20,}",
    r"\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|AIza)[\w-]{16,}|\bAKIA[A-Z0-9]{16}",
    r"(?<!\d)\d{6,12}:[\w-]{30,}",
    r"(?:/webhooks/\d+|/services/T\w+/B\w+)/(?P<value>[\w-]{16,})",
    r"://[^/\s:@]+:(?P<value>[^/\s@$]{4,})@",
    r"(?i:\bbearer)\s+(?P<value>(?=[\w.-]*\d)[\w.=-]{16,})",
    r"(?i:token|secret|passw(?:or)?d|api[_-]?key)[\"']?\s*[=:]\s*[\"']?"
    r"(?P<value>(?=[\w+-]*\d)[\w+-]{8,}=*)(?![\w.(\[])",
    r"\b[A-Z_]*PASS(?:WORD|WD)=(?P<value>'[^']+'|\"[^\"$`]+\"|[^\s'\"$`;]+(?![^\s;]))",
    r"--pass(?:word)?[= ](?P<value>'[^']+'|[^\s'\"$-][^\s;]*)",
    r"\b(?:mysql|maria)[\w-]*\b[^\n|;]* -p(?P<value>'[^']+'|[^\s'\"$][^\s;]*)",
    r"\bcurl\b[^\n|;]* (?:-u|--user) ?['\"]?[^\s:]+:(?P<value>[^\s'\"$]+)",
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]+",
]


def without_secrets(text: str) -> str:
    def mask(found: re.Match[str]) -> str:
        start, end = found.span("value" if "value" in found.re.groupindex else 0)
        if found.string[start:end].strip("'\"") == "[redacted]":
            return found[0]
        return f"{text[found.start() : start]}[redacted]{text[end : found.end()]}"

    for shape in _SHAPES:
        text = re.sub(shape, mask, text, flags=re.ASCII)
    return text


def has_secret(text: str) -> bool:
    return without_secrets(text) != text


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A JSON value with each of its texts changed."""
    if isinstance(value, dict):
        return {key: map_texts(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [map_texts(each, change) for each in value]
    return change(value) if isinstance(value, str) else value
