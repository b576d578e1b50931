"""Where a model is reached, with which key, and at what price."""

import re
from collections.abc import Callable
from functools import cached_property

from runner.api import Context, Job, JobError, did_you_mean, import_extra

PROVIDERS = {
    "anthropic": "https://api.anthropic.com",
    "openai": "https://api.openai.com/v1",
    "openrouter": "https://openrouter.ai/api/v1",
    "ollama": "http://localhost:11434/v1",
}

_SPELLINGS = {
    r"(openai|anthropic|openrouter|ollama)/(.+)": r"\1:\2",
    r"([\w.-]+/.+)": r"openrouter:\1",
    r"((?:llama|qwen|gemma|phi|gpt-oss).*|[\w.-]+:\d+b.*)": r"ollama:\1",
    r"((?:gpt-|chatgpt-|o\d).*)": r"openai:\1",
    r"(claude-.+)": r"anthropic:\1",
    r"(gemini-.+)": r"openrouter:google/\1",
    r"(grok-.+)": r"openrouter:x-ai/\1",
}
Pricing = Callable[[int, int], float]  # Dollars for input and output tokens.


def check_model(model: str, job: Job) -> str | None:
    provider, _, name = model.partition(":")
    if not (name and re.fullmatch(r"[a-z][a-z0-9_-]*", provider)):
        spelt = _with_provider(model)
        advice = f'; write "{spelt}"' if spelt else ', as in "anthropic:claude-sonnet-4-6"'
        return f'"{model}" is not provider:name{advice}'
    if provider not in PROVIDERS and not _base_url(job, provider):
        hint = (
            ((spelt := _with_provider(model)) and f'; write "{spelt}"')
            or did_you_mean(provider, PROVIDERS)
            or f"; give it a base_url, or use {', '.join(PROVIDERS)}"
        )
        return f'unknown provider "{provider}"{hint}'
    return None


def _with_provider(name: str) -> str | None:
    """The spelling for a well-known name. It is only offered, since it decides who gets paid."""
    for pattern, spelling in _SPELLINGS.items():
        if found := re.fullmatch(pattern, name.lower()):
            spelt = found.expand(spelling)
            return spelt.replace(".", "-") if spelt.startswith("anthropic:") else spelt
    return None


def _base_url(job: Job, provider: str) -> str | None:
    """It is the first model's: a fallback at another provider must not send its key there."""
    is_first = job.fields.get("model", "").partition(":")[0] == provider
    return job.fields.get("base_url") if is_first else None


class Endpoint:
    """Raises JobError if a request to it must not be made."""

    def __init__(self, ctx: Context, model: str) -> None:
        self._ctx = ctx
        self.model = model
        self.provider, _, self.name = model.partition(":")
        variable = self.provider.upper().replace("-", "_")
        named = _base_url(ctx.job, self.provider) or ctx.secrets.get(f"{variable}_BASE_URL")
        self.url = ctx.secrets.fill(named or PROVIDERS[self.provider]).rstrip("/")
        self.is_official = self.url == PROVIDERS.get(self.provider)
        needs_key = self.is_official and self.provider != "ollama"
        find = ctx.secrets.require if needs_key else ctx.secrets.get
        self.key = (find(f"{variable}_API_KEY") or "none").strip()

    def require_price_if_budgeted(self) -> None:
        budgets = self._ctx.meter.limits
        if budgets and not self.pricing:
            raise JobError(
                f"{self.model} has no known price, so {budgets[0]} cannot hold; add it to "
                f'settings.prices, as {{"{self.model}": {{"input": 3, "output": 15}}}}',
                "unpriced_model",
            )

    @property
    def has_own_price(self) -> bool:
        return self.model in self._ctx.settings.fields.get("prices", {})

    @cached_property
    def pricing(self) -> Pricing | None:
        if self.has_own_price:
            price = self._ctx.settings.fields["prices"][self.model]
            return lambda read, written: (
                float(read * price["input"] + written * price["output"]) / 1e6
            )
        library = import_extra("genai_prices", "agent")

        def worst_case(read: int, written: int) -> float:
            # Some providers charge more for input that they choose to cache.
            usages = (
                library.Usage(input_tokens=read, output_tokens=written, cache_write_tokens=cached)
                for cached in (0, read)
            )
            prices = (
                library.calc_price(each, self.name, provider_id=self.provider) for each in usages
            )
            return float(max(price.total_price for price in prices))

        try:
            worst_case(1, 1)
        except LookupError:
            return None
        return worst_case
