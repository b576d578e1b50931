"""The registry's fields and settings for models, and their checks."""

from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from runner.api import (
    Catalog,
    Job,
    JobField,
    Problem,
    Setting,
    Settings,
    check_url,
    did_you_mean,
    hookimpl,
    parse_duration,
    trimmed,
    words,
)

DEFAULT_TURNS = 15
_FEEDING_FIELDS = {"digests.digest_of", "events.triggers"}
_Words = str | list[str]
_Dollars = Annotated[float, Meta(ge=0)]


class Price(msgspec.Struct, forbid_unknown_fields=True):
    input: _Dollars
    output: _Dollars


class McpServer(msgspec.Struct):
    command: str
    args: list[str] = []
    env: dict[str, str] = {}


@hookimpl
def runner_register() -> list[JobField | Setting]:
    return [
        JobField("model", str, "The model, as provider:name.", trimmed),
        JobField("base_url", str, "The endpoint, if not the provider's own.", check_url),
        JobField("fallback_models", _Words, "Models to ask when the first cannot answer.", words),
        JobField("max_turns", Annotated[int, Meta(ge=1)], "How many requests a run may make."),
        JobField("max_output_tokens", Annotated[int, Meta(ge=1)], "The longest reply."),
        JobField("model_timeout", str | float, "How long a reply may take.", parse_duration),
        JobField("enabled_toolsets", _Words, "The tools that the model gets.", words, cleared=()),
        Setting("prices", dict[str, Price], "Dollars per million tokens.", msgspec.to_builtins),
        Setting(
            "mcp_servers", dict[str, McpServer], "MCP servers, as toolsets.", msgspec.to_builtins
        ),
    ]


def toolsets_of(job: Job, event: dict[str, Any] | None = None) -> list[str]:
    """Text from outside may be hostile, so a prompt that is fed any gets no tools unasked."""
    sources = job.executor, job.after, job.context_from, job.fields.keys() & _FEEDING_FIELDS
    is_fed = any(sources) or (event and event["data"] is not None)
    return list(job.fields.get("enabled_toolsets", () if is_fed else ("file", "web")))


def models_of(job: Job) -> list[str]:
    first = [job.fields["model"]] if "model" in job.fields else []
    return list(dict.fromkeys([*first, *job.fields.get("fallback_models", ())]))


def caps_of(job: Job) -> dict[str, Any]:
    turns = job.fields.get("max_turns", DEFAULT_TURNS)
    return {"max_turns": turns, "max_budget_usd": job.budget_usd}


@hookimpl
def runner_check_job(job: Job, plugins: Catalog, settings: Settings) -> Iterator[Problem]:
    if job.agent:
        from runner_builtins.agents.expected import unreachable_tools

        yield from unreachable_tools(job, plugins, toolsets_of(job))
    if job.agent != "builtin":
        return
    from runner_builtins.agents.endpoints import check_model

    if "model" not in job.fields:
        need = 'is required with a prompt, as in "anthropic:claude-sonnet-4-6"'
        yield Problem("model", need, "error" if job.enabled else "warning")
    for model in models_of(job):
        if mistake := check_model(model, job):
            yield Problem(
                "model" if model == job.fields.get("model") else "fallback_models", mistake
            )
    known = {tool.toolset for tool in plugins.offered("tool").values()} | {
        *settings.fields.get("mcp_servers", ())
    }
    for name in job.fields.get("enabled_toolsets", ()):
        if name not in known and not job.queue:
            yield Problem(
                "enabled_toolsets", f'unknown toolset "{name}"{did_you_mean(name, known)}'
            )
