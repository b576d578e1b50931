"""Hermes Agent."""

import json

from runner.api import Usage
from runner_builtins.agents.backends.base import Backend, Result, flag

_PROVIDERS = {"openai": "openai-api"}  # Where its name differs from ours.
_READ = ("input_tokens", "cache_read_tokens", "cache_write_tokens")


class Hermes(Backend):
    reads_stdin = False

    def argv(self, prompt: str, budget: float | None) -> list[str]:
        provider, _, name = self.model.partition(":")
        if not name:
            provider, name = "", provider
        return [
            *("hermes", "-z", prompt.replace("\0", "")),  # No argument can hold a NUL.
            *("--usage-file", str(self.ctx.scratch.output / "usage.json")),
            # With no toolset named it would offer them all, and a list of to-dos is harmless.
            f"--toolsets={','.join(self.toolsets) or 'todo'}",
            *flag("--provider", _PROVIDERS.get(provider, provider)),
            *flag("--model", name),
        ]

    def read(self, stdout: str) -> Result:
        report = json.loads((self.ctx.scratch.output / "usage.json").read_bytes())
        read = sum(report.get(key) or 0 for key in _READ)
        usage = Usage(report.get("api_calls") or 0, read, report.get("output_tokens") or 0)
        # It says 0 for a model whose price it does not know.
        usage.cost_usd = report.get("estimated_cost_usd") or None
        # After a provider's error it prints the error as its answer, and exits 0.
        failed = report["failed"] or report.get("completed") is False
        error = report.get("failure") or stdout.strip() or "it failed"
        return Result(stdout, usage, report.get("model"), error if failed else None)
