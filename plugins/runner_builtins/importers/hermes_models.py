"""From Hermes's providers to those that the built-in agent can reach."""

import re
from typing import Any

from runner.api import Candidate
from runner_builtins.agents.endpoints import PROVIDERS
from runner_builtins.importers import mapping
from runner_builtins.importers.hermes_home import HermesHome

_ALIASES = {
    "openai-api": "openai",
    "claude": "anthropic",
    "claude-code": "anthropic",
    "google": "gemini",
    "grok": "xai",
    "x-ai": "xai",
    "minimax-china": "minimax-cn",
}
# Where a provider speaks OpenAI's protocol, and the other addresses that Hermes has for it.
_ENDPOINTS = {
    "deepseek": ["https://api.deepseek.com/v1", "https://api.deepseek.com"],
    "gemini": [
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "https://generativelanguage.googleapis.com/v1beta",
    ],
    "minimax": ["https://api.minimax.io/v1", "https://api.minimax.io/anthropic"],
    "minimax-cn": ["https://api.minimaxi.com/v1", "https://api.minimaxi.com/anthropic"],
    "xai": ["https://api.x.ai/v1"],
}
_SIGNS_IN = re.compile(
    r"nous.*|(openai.)?codex|.*oauth|.*copilot.*|github.*|.*bedrock|aws|amazon|.*vertex.*"
    r"|qwen-(portal|cli)|minimax-(portal|global)"
)
_ANTHROPIC_URL = re.compile(r"/anthropic(/v1)?$|//api\.kimi\.com/coding")
_LOCAL_URL = re.compile(r"\w+://(localhost|127\.[\d.]+|\[::1\])([:/]|$)")


def set_model(candidate: Candidate, job: dict[str, Any], home: HermesHome) -> None:
    name = str(job.pop("model", "")).strip() or _default_model(home)
    default = home.setting("model", "provider") or home.variable("HERMES_INFERENCE_PROVIDER")
    provider = _spelt(job.pop("provider", default))
    url, protocol = job.pop("base_url", ""), ""
    is_default = not url and provider == _spelt(default)
    if is_default:
        url, protocol = home.setting("model", "base_url"), home.setting("model", "api_mode")
    url = (url or home.variable(f"{mapping.variable_for(provider)}_BASE_URL")).strip().rstrip("/")

    trouble: str | None
    if _SIGNS_IN.fullmatch(provider):
        trouble = f"{provider} takes a sign-in, and the built-in agent takes only API keys"
    else:
        provider, url = _endpoint(provider, url, home)
        trouble = _trouble_with(provider, url, protocol, home)
    if trouble:
        candidate.unmapped |= {"model": name, "provider": provider, "base_url": url}
        candidate.need("model", trouble)
        return

    if provider in ("openai", "anthropic", *_ENDPOINTS):  # Hermes respells these as it sends them.
        name = name.removeprefix(f"{provider}/")
        name = name.replace(".", "-") if provider == "anthropic" and "/" not in name else name
    if url:
        candidate.fields["base_url"] = url
    mapping.set_model(candidate, provider, name)
    if url and (model := candidate.fields.get("model")):
        candidate.variables.update(re.findall(r"\$\{(\w+)\}", url))
        has_key = is_default and home.setting("model", "api_key")
        if provider not in PROVIDERS and (has_key or not _LOCAL_URL.match(url)):
            key = f"{mapping.variable_for(model.partition(':')[0])}_API_KEY"
            candidate.variables.add(key)
            candidate.notes.append(f"it asks {url} by OpenAI's protocol, with the key in {key}")


def _default_model(home: HermesHome) -> str:
    return (
        home.variable("HERMES_MODEL")
        or home.setting("model", "default")
        or home.setting("model", "model")
        or home.setting("model")
    )


def _spelt(provider: str) -> str:
    """Empty if Hermes is left to choose."""
    provider = provider.strip()
    provider = provider if "${" in provider else provider.lower()
    return "" if provider == "auto" else _ALIASES.get(provider, provider)


def _endpoint(provider: str, url: str, home: HermesHome) -> tuple[str, str]:
    """The provider's name here, and its `base_url` if it needs one."""
    for name, official in PROVIDERS.items():
        if url in (official, f"{official}/v1") and provider in (name, "", "custom"):
            return name, ""
    if provider in _ENDPOINTS and url in ("", *_ENDPOINTS[provider]):
        return provider, _ENDPOINTS[provider][0]
    if not (provider or url) and home.env.get("OPENROUTER_API_KEY"):
        return "openrouter", ""
    return provider or ("custom" if url else ""), url


def _trouble_with(provider: str, url: str, protocol: str, home: HermesHome) -> str | None:
    for name in re.findall(r"\$\{(\w+)\}", f"{provider} {url}"):
        if not home.env.get(name):
            return f"its provider is set with ${{{name}}}, which the source's .env does not set"
    if not url or provider == "anthropic" or url in _ENDPOINTS.get(provider, [])[:1]:
        return None
    if _ANTHROPIC_URL.search(url) or protocol not in ("", "chat_completions"):
        return f"Hermes does not ask {url} by Chat Completions, as the built-in agent would"
    return None
