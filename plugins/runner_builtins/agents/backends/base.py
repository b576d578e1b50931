"""What the programs share: the prompt, the call, and the accounts."""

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
from runner_builtins.agents.fields import toolsets_of
from runner_builtins.agents.prompt import prompt_for

_NEVER_STARTED = 5  # Seconds. A program that gives up sooner has refused its flags or its login.
_JOINER = "\N{WORD JOINER}"  # It is invisible, and keeps a program from seeing a reference.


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
    # Matches the start of each reference that the program would follow, and has no switch for.
    references: ClassVar[str] = ""

    def __init__(self, ctx: Context) -> None:
        self.ctx = ctx
        self.name = ctx.job.agent or ""
        self.toolsets = toolsets_of(ctx.job, ctx.event)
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
        prompt = str(prompt_for(self.ctx, self.silence))
        if not self.references:
            return prompt
        # The job's own words stay exact, since they may hold commands for the model to run.
        own, tag, fed = prompt.partition("<data from=")
        return own + tag + re.sub(self.references, rf"\g<0>{_JOINER}", fed)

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
        # A model that quotes the fed text may copy the joiners too.
        text = result.text.replace(_JOINER, "") if self.references else result.text
        marker = self.silence.replace("_", "[_ ]")
        return "NO_REPLY" if re.fullmatch(rf"[\W_]*+(?:{marker}[\W_]*+)+", text) else text

    def _priced(self, usage: Usage) -> Usage:
        price = self.ctx.settings.fields.get("prices", {}).get(self.model)
        if price and usage.input_tokens:
            tokens = usage.input_tokens * price["input"] + usage.output_tokens * price["output"]
            usage.cost_usd = tokens / 1e6
        return usage


def flag(name: str, value: str) -> list[str]:
    return [f"{name}={value}"] if value else []


def objects(stdout: str) -> list[dict[str, Any]]:
    """The JSON objects that start a line, whatever is printed between them."""
    found, decoder = [], json.JSONDecoder()
    for start in re.finditer(r"^\{", stdout, re.MULTILINE):
        with suppress(ValueError):
            found.append(decoder.raw_decode(stdout, start.start())[0])
    return found
