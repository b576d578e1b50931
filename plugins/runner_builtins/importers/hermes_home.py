"""What a Hermes home says besides its jobs: `config.yaml` and `.env`."""

import io
import os
import re
from typing import Any

from dotenv import dotenv_values

from runner.api import Source
from runner_builtins.importers.yaml_schedules import parse_yaml

_REFERENCE = re.compile(r"\$\{(?:env:)?(\w+)\}")
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|CREDENTIAL", re.IGNORECASE)
_SHORTEST_SECRET = 8  # A shorter value, such as "1", occurs in other text by chance.


class HermesHome:
    """For a bare jobs.json, `path` is None and nothing is set."""

    def __init__(self, store: Source) -> None:
        self._store = store
        is_in_home = store.path and store.path.parent.name == "cron"
        self.path = store.path.parent.parent if store.path and is_in_home else None
        self.profile = self.path.name if self.path and self.path.parent.name == "profiles" else ""
        config, env = self.file("config.yaml"), self.file(".env")
        parsed = parse_yaml(config) if config else None
        self._config: dict[str, Any] = parsed if isinstance(parsed, dict) else {}
        self.env = dotenv_values(stream=io.StringIO(env.text)) if env else {}
        self._secrets = {
            value: name
            for name, value in {**os.environ, **self.env}.items()
            if _SECRET_NAME.search(name) and value and len(value) >= _SHORTEST_SECRET
        }

    def file(self, name: str) -> Source | None:
        if self.path and (self.path / name).is_file():
            return self._store.other(self.path / name)
        return None

    def setting(self, *keys: str) -> str:
        """A single value of config.yaml, with each ${NAME} that .env sets filled in."""
        value: Any = self._config
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        if not (value and isinstance(value, str | int | float)):
            return ""
        text = _REFERENCE.sub(
            lambda found: self.env.get(found[1]) or f"${{{found[1]}}}", str(value)
        )
        return self._without_secrets(text)

    def variable(self, name: str) -> str:
        """Hermes also takes the top level of config.yaml as variables."""
        return self._without_secrets(self.env.get(name) or "") or self.setting(name)

    def chat(self, platform: str) -> str:
        """The platform's home channel, with the topic or thread that Hermes sends jobs to."""
        name = f"{platform.upper()}_HOME_CHANNEL"
        channel, thread = self.variable(name), self.variable(f"{name}_THREAD_ID")
        if platform == "telegram":
            thread = self.variable("TELEGRAM_CRON_THREAD_ID") or thread
        return f"{channel}:{thread}" if channel and thread and ":" not in channel else channel

    def _without_secrets(self, text: str) -> str:
        """A secret stays a ${NAME}, so that it does not reach the registry."""
        for value in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(value, f"${{{self._secrets[value]}}}")
        return text.strip()
