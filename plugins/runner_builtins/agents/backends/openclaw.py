"""OpenClaw."""

import math
from typing import Any
from urllib.parse import unquote

from runner.api import Usage
from runner_builtins.agents.backends.base import Backend, Result, flag, objects

_READ = ("input", "cacheRead", "cacheWrite")
_IMAGE = r"""[^ \t\r\n"'`(]*\.(?:png|jpe?g|gif|webp|bmp|tiff?|hei[cf]|avif)"""
_PATH_START = r"""(?<=[\s\ufeff"'`(\]])(?=(?:\.{0,2}/|~|[a-z]:[\\/])"""


class OpenClaw(Backend):
    silence = "NOTHING_TO_REPORT"  # It treats NO_REPLY as a failure, and retries.
    # "$name" invokes a skill, and the path of an image sends that file to the model.
    references = rf"(?i)\$(?=[\w:-]*[a-z])|file:(?=//)|{_PATH_START}{_IMAGE})"

    def argv(self, prompt: str, budget: float | None) -> list[str]:
        return [
            # It loads the .env of the folder that it starts in. A wrapper still starts in ours.
            *("sh", "-c", 'cd / && exec "$@"', "sh"),
            *("openclaw", "agent", "exec", "--message-file", "-", "--json"),
            *flag("--cwd", str(self.ctx.workdir)),
            *flag("--model", self.model.replace(":", "/", 1)),
            f"--timeout={math.ceil(self.ctx.job.timeout)}",  # Or it stops after ten minutes.
        ]

    def read(self, stdout: str) -> Result:
        report = objects(stdout)[-1]
        tokens, payloads = report.get("usage") or {}, report.get("payloads") or []
        read = sum(tokens.get(key) or 0 for key in _READ)
        cost = report.get("costUsd") or (tokens.get("cost") or {}).get("total") or None
        usage = Usage(report.get("assistantTurns") or 0, read, tokens.get("output", 0), cost)
        errors = [each.get("text") for each in payloads if each.get("isError")]
        error = (report.get("error") or {}).get("message") or next(iter(errors), None)
        failed = errors or not report["ok"]
        text = "\n".join(filter(None, [report.get("final"), *self._media_lines(payloads)]))
        return Result(text, usage, report.get("model"), (error or "it failed") if failed else None)

    def _media_lines(self, payloads: list[dict[str, Any]]) -> list[str]:
        """It takes the MEDIA: lines out of a reply. The runner decides which may be attached."""
        lines = []
        for payload in payloads:
            for url in filter(None, [*(payload.get("mediaUrls") or ()), payload.get("mediaUrl")]):
                if url.startswith(("http://", "https://")):
                    lines.append(url)
                else:
                    path = unquote(url[7:]) if url.startswith("file://") else url
                    lines.append(f"MEDIA:{path if path[:1] == '~' else self.ctx.workdir / path}")
        return list(dict.fromkeys(lines))
