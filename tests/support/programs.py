"""Other agents' real programs, each set up in a throwaway folder to ask a loopback model."""

import json
import os
import shlex
from pathlib import Path

import pytest

from support.agents import agent_jobs

RECORDINGS = Path(__file__).parents[1] / "agents/recordings"
PRIVATE = "the-content-of-a-private-file"

_MODELS = {
    "claude": "anthropic:claude-sonnet-4-6",
    "codex": "openai:gpt-5.4",
    "hermes": "openai:gpt-5.4",
    "openclaw": "local:m",
}
_QUIET = {"DO_NOT_TRACK": "1", "DISABLE_AUTOUPDATER": "1", "OPENCLAW_NO_AUTO_UPDATE": "1"}
_CODEX_QUIET = (
    "check_for_update_on_startup=false\nanalytics.enabled=false\nfeatures.plugins=false\n"
)
# Runs the real program, and keeps what it answered.
_TAP = """#!/bin/sh
{program} "$@" > {kept}/stdout; code=$?
echo $code > {kept}/exit_code; cp "$RUNNER_OUTPUT_DIR/usage.json" {kept} 2>/dev/null
cat {kept}/stdout; exit $code
"""


class Program:
    def __init__(self, name, home, model):
        installed = Path(os.environ.get("TICKRUNNER_TEST_AGENTS", "/nonexistent"))
        program = installed / name / ("bin" if name == "hermes" else "node_modules/.bin") / name
        if not program.exists():
            pytest.skip(f"needs {name}, which `make test-agents` installs")
        self.name, self.home, self.model = name, home, model
        self.user, self.tap = home.path.parent / "user", home.path.parent / "tap"
        self.path = f"{self.tap}:{installed}/node/bin:/usr/bin:/bin"
        tap = _TAP.format(program=shlex.quote(str(program)), kept=shlex.quote(str(self.tap)))
        home.write(f"../tap/{name}", tap).chmod(0o755)
        self.user.mkdir()
        self.variables = {}
        getattr(self, f"_set_up_{name}")()

    def configure(self, name, content):
        text = content if isinstance(content, str) else json.dumps(content)
        self.home.write(f"../user/{name}", text)

    def configure_codex(self, settings=""):
        self.configure(".codex/config.toml", _CODEX_QUIET + settings)

    def add_skill(self, folder):
        about = "---\nname: deploy\ndescription: Deploys.\n---\n"
        self.configure(f"{folder}/skills/deploy/SKILL.md", about + PRIVATE)

    def run(self, *script, fed=None, record=None, **job):
        """With TICKRUNNER_RECORD set, what the program answered is saved under `record`."""
        self.model.script = list(script or ["news"])
        variables = self.variables | {"PRIVATE": PRIVATE}
        self.home.write(".env", "".join(f"{k}={v}\n" for k, v in variables.items())).chmod(0o600)
        # All but loopback goes to a proxy that refuses, in case the network is not cut off.
        env = dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY"), self.model.url)
        env |= {"NO_PROXY": "127.0.0.1", "HOME": str(self.user), **_QUIET}
        if fed:
            self.home.write("fed", fed)
            job["command"] = "cat fed"
        job = {"agent": self.name, "model": _MODELS[self.name], "env": env, "timeout": "5m"} | job
        agent_jobs(self.home, job, path=self.path)
        entry = self.home.run("a")
        if record and os.environ.get("TICKRUNNER_RECORD"):
            self._save(RECORDINGS / f"{self.name}-{record}.json")
        return entry

    def _save(self, path):
        stdout = (self.tap / "stdout").read_text().replace(str(self.home.path), "/home")
        # Claude's system events describe its installation, at length.
        lines = [line for line in stdout.splitlines() if not line.startswith('{"type":"system"')]
        kept = {"exit_code": int((self.tap / "exit_code").read_text()), "stdout": lines}
        if (usage := self.tap / "usage.json").exists():
            kept["usage_file"] = json.loads(usage.read_text())
        text = json.dumps(kept, indent=1).replace(self.model.url, "http://model")
        path.write_text(text.replace(str(self.home.path.parent), "") + "\n")

    def _set_up_claude(self):
        self.variables = {"ANTHROPIC_API_KEY": self.model.key, "ANTHROPIC_BASE_URL": self.model.url}

    def _set_up_codex(self):
        self.variables = self._openai()
        self.configure_codex()

    def _set_up_hermes(self):
        self.configure(".hermes/.env", "".join(f"{k}={v}\n" for k, v in self._openai().items()))
        settings = {"model": {"context_length": 100_000}, "security": {"tirith_enabled": False}}
        self.configure(".hermes/config.yaml", settings)

    def _set_up_openclaw(self):
        cost = {"input": 3, "output": 15, "cacheRead": 1, "cacheWrite": 1}
        model = {"id": "m", "name": "m", "input": ["text", "image"], "cost": cost}
        local = {"baseUrl": f"{self.model.url}/v1", "apiKey": self.model.key, "models": [model]}
        providers = {"local": local | {"api": "openai-completions"}}
        settings = {"models": {"providers": providers}, "update": {"checkOnStart": False}}
        self.configure(".openclaw/openclaw.json", settings)

    def _openai(self):
        return {"OPENAI_API_KEY": self.model.key, "OPENAI_BASE_URL": f"{self.model.url}/v1"}
