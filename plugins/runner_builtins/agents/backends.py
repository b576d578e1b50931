"""How each agent's command line is called, and how its false successes are told from true ones."""

import json
import re
import shutil
import subprocess
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any, ClassVar, NamedTuple

from runner.api import Context, JobError, Usage
from runner_builtins.agents import transcript
from runner_builtins.agents.fields import caps_of, toolsets_of
from runner_builtins.agents.prompt import prompt_for

_NEVER_STARTED = 5  # Seconds. A program that gives up sooner has refused its flags or its login.


class Result(NamedTuple):
    text: str
    usage: Usage
    model: str | None = None
    error: str | None = None
    code: str = "agent_failed"


class Backend(ABC):
    silence: ClassVar[str] = "NO_REPLY"
    keys: ClassVar[tuple[str, ...]] = ()  # Passed from .env, if they are there.
    url_variable: ClassVar[str] = ""
    takes_budget: ClassVar[bool] = False
    reads_stdin: ClassVar[bool] = True

    def __init__(self, ctx: Context) -> None:
        self.ctx = ctx
        self.name = ctx.job.agent or ""
        self.toolsets = toolsets_of(ctx.job)
        url = ctx.job.fields.get("base_url") or ctx.secrets.get(self.url_variable) or ""
        self.base_url = ctx.secrets.fill(url)
        self.model: str = ctx.job.fields.get("model", "")

    @abstractmethod
    def argv(self, prompt: str, budget: float | None) -> list[str]: ...

    @abstractmethod
    def read(self, stdout: str) -> Result:
        """Raises ValueError or LookupError if the output is not what the program promises."""

    def env(self) -> dict[str, str]:
        return {key: value for key in self.keys if (value := self.ctx.secrets.get(key))}

    def prompt(self) -> str:
        return str(prompt_for(self.ctx, self.silence))

    def require_program(self) -> None:
        self.ctx.confine([self.name])
        path = self.ctx.env["PATH"]
        if not (self.ctx.job.fields.get("wrapper") or shutil.which(self.name, path=path)):
            missing = f'"{self.name}" is not on the job\'s PATH ({path}); see settings.path'
            raise JobError(missing, "start_failed")

    def run(self, prompt: str) -> str:
        ctx, started = self.ctx, time.monotonic()
        least, most = (0.01, ctx.job.budget_usd) if self.takes_budget else (None, None)
        reservation = ctx.meter.reserve(self.model or self.name, least, most)
        transcript.note("prompt", prompt)
        ended = subprocess.run(
            ctx.confine(self.argv(prompt, reservation.usd)),
            input=prompt if self.reads_stdin else "",
            env=ctx.env | self.env(),
            stdout=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )
        transcript.note(f"{self.name}, exit code {ended.returncode}", ended.stdout)
        try:
            result = self.read(ended.stdout)
        except (ValueError, LookupError, TypeError, AttributeError, OSError):
            if time.monotonic() - started < _NEVER_STARTED:
                ctx.meter.release(reservation)
            said = f"{self.name} exited with {ended.returncode} and no result; see `runner logs`"
            raise JobError(said, "agent_failed") from None
        ctx.meter.settle(reservation, self._priced(result.usage), result.model)
        if result.error or ended.returncode:
            said = " ".join((result.error or f"exit code {ended.returncode}").split())
            raise JobError(
                f"{self.name}: {said}", result.code, permanent=result.code != "agent_failed"
            )
        return "NO_REPLY" if result.text.strip(" \n.*`") == self.silence else result.text

    def _priced(self, usage: Usage) -> Usage:
        price = self.ctx.settings.fields.get("prices", {}).get(self.model)
        if price and usage.input_tokens:
            tokens = usage.input_tokens * price["input"] + usage.output_tokens * price["output"]
            usage.cost_usd = tokens / 1e6
        return usage


class Claude(Backend):
    keys = ("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN")
    url_variable = "ANTHROPIC_BASE_URL"
    takes_budget = True
    _TOOLS: ClassVar = {"terminal": "Bash", "file": "Read,Edit,Write", "web": "WebFetch,WebSearch"}

    def argv(self, prompt: str, budget: float | None) -> list[str]:
        tools = ",".join(self._TOOLS.get(name, name) for name in self.toolsets)
        fallbacks = self.ctx.job.fields.get("fallback_models", ())
        return [
            *("claude", "-p", "--no-session-persistence", "--output-format", "json"),
            # Without a key it needs the subscription's login, which --bare would ignore.
            *(["--bare"] if self.ctx.secrets.get("ANTHROPIC_API_KEY") else []),
            *("--permission-mode", "dontAsk", "--strict-mcp-config", f"--tools={tools}"),
            *_flag("--allowedTools", tools),
            *_flag("--model", self.model.removeprefix("anthropic:")),
            *_flag("--fallback-model", ",".join(m.removeprefix("anthropic:") for m in fallbacks)),
            *("--max-turns", str(caps_of(self.ctx.job)["max_turns"])),
            *("--max-budget-usd", f"{budget:.4f}"),
        ]

    def env(self) -> dict[str, str]:
        own = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_MAX_RETRIES": "2"}
        url = {"ANTHROPIC_BASE_URL": self.base_url.removesuffix("/v1")} if self.base_url else {}
        return super().env() | own | url

    def read(self, stdout: str) -> Result:
        report = _last_object(stdout)
        tokens = report.get("usage") or {}
        read = sum(count for key, count in tokens.items() if key.endswith("input_tokens"))
        usage = Usage(
            report["num_turns"], read, tokens.get("output_tokens", 0), report.get("total_cost_usd")
        )
        result = Result(
            report.get("result") or "", usage, next(iter(report.get("modelUsage") or ()), None)
        )
        caps = {"error_max_turns": "max_turns", "error_max_budget_usd": "budget"}
        # An API error has the subtype "success", and a denied tool does not even set is_error.
        if report.get("is_error") or report["subtype"] != "success":
            said = result.text or "; ".join(report.get("errors") or [report["subtype"]])
            return result._replace(error=said, code=caps.get(report["subtype"], result.code))
        if denied := {each["tool_name"] for each in report.get("permission_denials") or ()}:
            said = f"was denied {', '.join(sorted(denied))}; see enabled_toolsets"
            return result._replace(error=said, code="tool_denied")
        return result


class Codex(Backend):
    keys = ("OPENAI_API_KEY", "CODEX_API_KEY")
    url_variable = "OPENAI_BASE_URL"

    def argv(self, prompt: str, budget: float | None) -> list[str]:
        writes = {"file", "terminal"} & set(self.toolsets)
        provider = (
            f'model_providers.m={{name="m",base_url={json.dumps(self.base_url)},'
            'env_key="OPENAI_API_KEY",wire_api="responses"}'
        )
        return [
            *("codex", "exec", "--json", "--skip-git-repo-check", "--ephemeral"),
            *("-s", "workspace-write" if writes else "read-only"),
            *_flag("--model", self.model.removeprefix("openai:")),
            *(["-c", 'model_provider="m"', "-c", provider] if self.base_url else []),
            "-",
        ]

    def env(self) -> dict[str, str]:
        return ({"OPENAI_API_KEY": "none"} if self.base_url else {}) | super().env()

    def read(self, stdout: str) -> Result:
        events = _objects(stdout)
        # Items of the type "error" also occur in runs that succeed: only the turn's end counts.
        end = [event for event in events if event.get("type") in ("turn.completed", "turn.failed")][
            -1
        ]
        items = [event["item"] for event in events if event.get("type") == "item.completed"]
        texts = [item["text"] for item in items if item.get("type") == "agent_message"]
        turns = 1 + sum(item.get("type") == "command_execution" for item in items)
        tokens = end.get("usage") or {}
        usage = Usage(turns, tokens.get("input_tokens", 0), tokens.get("output_tokens", 0))
        error = end["error"]["message"] if end["type"] == "turn.failed" else None
        return Result(texts[-1] if texts else "", usage, None, error)


class Hermes(Backend):
    reads_stdin = False

    def argv(self, prompt: str, budget: float | None) -> list[str]:
        provider, _, name = self.model.partition(":")
        return [
            *("hermes", "-z", prompt, "--usage-file", str(self.ctx.scratch.output / "usage.json")),
            # With no toolset named it would offer them all, and a list of to-dos is harmless.
            f"--toolsets={','.join(self.toolsets) or 'todo'}",
            *(
                _flag("--provider", provider) + _flag("--model", name)
                if name
                else _flag("--model", provider)
            ),
        ]

    def read(self, stdout: str) -> Result:
        report = json.loads((self.ctx.scratch.output / "usage.json").read_bytes())
        usage = Usage(
            *(report.get(key) or 0 for key in ("api_calls", "input_tokens", "output_tokens"))
        )
        # It says 0 for a model whose price it does not know.
        usage.cost_usd = report.get("estimated_cost_usd") or None
        # After a provider's error it prints the error as its answer, and exits 0.
        failed = report["failed"] or report.get("completed") is False
        return Result(
            stdout, usage, report.get("model"), (stdout or "it failed") if failed else None
        )


class OpenClaw(Backend):
    silence = "NOTHING_TO_REPORT"  # It treats NO_REPLY as a failure, and retries.

    def argv(self, prompt: str, budget: float | None) -> list[str]:
        return [
            *("openclaw", "agent", "exec", "--message-file", "-", "--json"),
            *_flag("--cwd", str(self.ctx.workdir)),
            *_flag("--model", self.model.replace(":", "/", 1)),
        ]

    def read(self, stdout: str) -> Result:
        report = _last_object(stdout)
        tokens = report.get("usage") or {}
        counts = report.get("assistantTurns") or 0, tokens.get("input", 0), tokens.get("output", 0)
        usage = Usage(*counts, (tokens.get("cost") or {}).get("total") or None)
        errors = [each.get("text") for each in report.get("payloads") or () if each.get("isError")]
        error = (report.get("error") or {}).get("message") or next(iter(errors), None)
        failed = errors or not report["ok"]
        return Result(
            report.get("final") or "",
            usage,
            report.get("model"),
            (error or "it failed") if failed else None,
        )


def backend_for(ctx: Context) -> Backend:
    backends = {each.__name__.lower(): each for each in (Claude, Codex, Hermes, OpenClaw)}
    return backends[ctx.job.agent or ""](ctx)


def _flag(name: str, value: str) -> list[str]:
    return [f"{name}={value}"] if value else []


def _objects(stdout: str) -> list[dict[str, Any]]:
    """The JSON objects that start a line, whatever is printed between them."""
    found, decoder = [], json.JSONDecoder()
    for start in re.finditer(r"^\{", stdout, re.MULTILINE):
        with suppress(ValueError):
            found.append(decoder.raw_decode(stdout, start.start())[0])
    return found


def _last_object(stdout: str) -> dict[str, Any]:
    return _objects(stdout)[-1]
