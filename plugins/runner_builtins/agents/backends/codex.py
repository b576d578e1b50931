"""OpenAI's Codex."""

import json
from pathlib import Path

from runner.api import Usage
from runner_builtins.agents.backends.base import Backend, Result, flag, objects

_ENDS = ("turn.completed", "turn.failed")


class Codex(Backend):
    keys = ("OPENAI_API_KEY", "CODEX_API_KEY")
    url_variable = "OPENAI_BASE_URL"
    # "$name" loads a skill, and "[@name](plugin://…)" a plugin.
    references = r"\$(?=[\w:-]*[A-Za-z])|\[(?=@)"

    def argv(self, prompt: str, budget: float | None) -> list[str]:
        provider = (
            f'model_providers.m={{name="m",base_url={json.dumps(self.base_url)},'
            'env_key="CODEX_API_KEY",wire_api="responses"}'
        )
        return [
            *("codex", "exec", "--json", "--skip-git-repo-check", "--ephemeral"),
            *self._permissions(),
            *flag("--model", self.model.removeprefix("openai:")),
            *(["-c", 'model_provider="m"', "-c", provider] if self.base_url else []),
            "-",
        ]

    def _permissions(self) -> list[str]:
        has_web = "web" in self.toolsets
        search = ["-c", f'web_search="{"live" if has_web else "disabled"}"']
        if {"file", "terminal"} & set(self.toolsets):
            network = ["-c", "sandbox_workspace_write.network_access=true"] if has_web else []
            return ["-s", "workspace-write", *network, *search]
        if not has_web:
            return ["-s", "read-only", *search]
        # The read-only sandbox has no option for the network, but a profile that extends it has.
        profile = 'permissions.tickrunner={extends=":read-only",network={enabled=true}}'
        return ["-c", profile, "-c", 'default_permissions="tickrunner"', *search]

    def env(self) -> dict[str, str]:
        env = super().env()
        known = self.ctx.env | env
        key = known.get("CODEX_API_KEY") or known.get("OPENAI_API_KEY")
        if self.base_url:
            # OPENAI_BASE_URL and OPENAI_API_KEY are a pair. A local server may need no key.
            return env | {"CODEX_API_KEY": known.get("OPENAI_API_KEY") or key or "none"}
        # It reads only CODEX_API_KEY, which would win over a subscription's login.
        folder = Path(known.get("CODEX_HOME") or Path(known["HOME"], ".codex"))
        return env | {"CODEX_API_KEY": key} if key and not (folder / "auth.json").exists() else env

    def read(self, stdout: str) -> Result:
        events = objects(stdout)
        # Items of the type "error" also occur in runs that succeed: only the turn's end counts.
        end = [event for event in events if event.get("type") in _ENDS][-1]
        items = [event["item"] for event in events if event.get("type") == "item.completed"]
        texts = [item["text"] for item in items if item.get("type") == "agent_message"]
        turns = 1 + sum(item.get("type") == "command_execution" for item in items)
        tokens = end.get("usage") or {}
        usage = Usage(turns, tokens.get("input_tokens", 0), tokens.get("output_tokens", 0))
        error = end["error"]["message"] if end["type"] == "turn.failed" else None
        return Result(texts[-1] if texts else "", usage, None, error)
