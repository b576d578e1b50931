"""Claude Code."""

from typing import Any, ClassVar

from runner.api import Usage
from runner_builtins.agents.backends.base import Backend, Result, flag, objects
from runner_builtins.agents.fields import caps_of

_GO_ON = "Output token limit hit"  # How it asks the model for the rest of a reply.


class Claude(Backend):
    keys = ("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN")
    url_variable = "ANTHROPIC_BASE_URL"
    takes_budget = True
    _TOOLS: ClassVar = {"terminal": "Bash", "file": "Read,Edit,Write", "web": "WebFetch,WebSearch"}

    def argv(self, prompt: str, budget: float | None) -> list[str]:
        tools = ",".join(self._TOOLS.get(name, name) for name in self.toolsets)
        fallbacks = self.ctx.job.fields.get("fallback_models", ())
        return [
            *("claude", "-p", "--no-session-persistence", "--verbose"),
            # Only the stream has all of a long reply, and no setting changes its shape.
            *("--output-format", "stream-json"),
            # This leaves out hooks and CLAUDE.md. --bare would also drop the web and Write tools.
            *(["--safe-mode"] if self.ctx.secrets.get("ANTHROPIC_API_KEY") else []),
            *("--permission-mode", "dontAsk", "--strict-mcp-config", f"--tools={tools}"),
            *flag("--allowedTools", tools),
            *flag("--model", self.model.removeprefix("anthropic:")),
            *flag("--fallback-model", ",".join(m.removeprefix("anthropic:") for m in fallbacks)),
            *("--max-turns", str(caps_of(self.ctx.job)["max_turns"])),
            *("--max-budget-usd", f"{budget:.4f}"),
        ]

    def env(self) -> dict[str, str]:
        own = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_MAX_RETRIES": "2"}
        own["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = "1"  # Or "@.env" in fed text reads that file.
        url = {"ANTHROPIC_BASE_URL": self.base_url.removesuffix("/v1")} if self.base_url else {}
        return super().env() | own | url

    def read(self, stdout: str) -> Result:
        events = objects(stdout)
        report = [event for event in events if event.get("type") == "result"][-1]
        tokens = report.get("usage") or {}
        read = sum(count for key, count in tokens.items() if key.endswith("input_tokens"))
        usage = Usage(
            report["num_turns"], read, tokens.get("output_tokens", 0), report.get("total_cost_usd")
        )
        last = report.get("result") or ""
        model = next(iter(report.get("modelUsage") or ()), None)
        result = Result(_earlier_parts(events) + last, usage, model)
        caps = {"error_max_turns": "max_turns", "error_max_budget_usd": "budget"}
        # An API error has the subtype "success", and a denied tool does not even set is_error.
        if report.get("is_error") or report["subtype"] != "success":
            said = last or "; ".join(report.get("errors") or [report["subtype"]])
            return result._replace(error=said, code=caps.get(report["subtype"], result.code))
        if denied := {each["tool_name"] for each in report.get("permission_denials") or ()}:
            said = f"was denied {', '.join(sorted(denied))}; see enabled_toolsets"
            return result._replace(error=said, code="tool_denied")
        return result


def _earlier_parts(events: list[dict[str, Any]]) -> str:
    """What came before the last part of a reply that was cut off and continued."""
    parts = latest = ""
    for event in events:
        if event.get("type") == "assistant":
            latest += _text_of(event)
        elif event.get("type") == "user":
            goes_on = event.get("isSynthetic") and _text_of(event).startswith(_GO_ON)
            parts, latest = parts + latest if goes_on else "", ""
    return parts


def _text_of(event: dict[str, Any]) -> str:
    content = event["message"]["content"]
    return content if isinstance(content, str) else "".join(b.get("text", "") for b in content)
