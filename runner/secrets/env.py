"""The home's `.env`: reading it, and choosing which of its values to redact."""

import io
import os
from collections.abc import Mapping
from functools import cached_property

from runner.base.errors import MissingSecret, explain
from runner.base.home import Home
from runner.model.settings import Settings
from runner.secrets.detector import VARIABLE, credentials_in, looks_secret, url_passwords
from runner.secrets.redactor import Redactor
from runner.secrets.spellings import MIN_LENGTH

MAX_BYTES = 1 << 20


class Secrets:
    """`.env` over the process environment."""

    def __init__(
        self, home: Home, settings: Settings, environ: Mapping[str, str] = os.environ
    ) -> None:
        # A mistake in the file must not stop the jobs that need nothing from it.
        self.from_file, self.mistakes, self.unfilled = _read_env_file(home)
        self.values = {**environ, **self.from_file}
        self._settings = settings

    def get(self, name: str) -> str | None:
        return self.values.get(name) or None

    def require(self, name: str) -> str:
        if value := self.get(name):
            return value
        raise MissingSecret(name, self.mistakes)

    def fill(self, text: str) -> str:
        """Replaces each `${NAME}`."""
        return VARIABLE.sub(lambda name: self.require(name[1]).strip(), text)

    @cached_property
    def redactor(self) -> Redactor:
        hidden = [
            value
            for name, value in self.values.items()
            if name in self._settings.secret_names
            or (len(value) >= MIN_LENGTH and looks_secret(name))
        ]
        # An error may quote only a part of a URL, such as its path.
        urls = [*hidden, *(self.values.get(name, "") for name in self._settings.target_variables)]
        parts = credentials_in("\n".join(urls)) + url_passwords("\n".join(self.from_file.values()))
        return Redactor(hidden + [part for part in parts if len(part) >= MIN_LENGTH])


def _read_env_file(home: Home) -> tuple[dict[str, str], list[str], list[str]]:
    """The values, the mistakes, and the names whose values seem to expect a shell."""
    try:
        if home.env_file.stat().st_size > MAX_BYTES:
            return {}, [f".env is larger than {MAX_BYTES >> 20} MiB, and is not read"], []
        text = home.env_file.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return {}, [], []
    except UnicodeDecodeError:
        return {}, [".env is not UTF-8; save it as UTF-8"], []
    except OSError as error:
        return {}, [explain(error)], []

    from dotenv.parser import parse_stream

    values, mistakes, unfilled = {}, [], []
    for entry in parse_stream(io.StringIO(text)):
        if entry.error or "\0" in entry.original.string:
            source = entry.original.string
            line = entry.original.line + source[: -len(source.lstrip())].count("\n")
            mistakes.append(f".env, line {line}: expected NAME=value")
        elif entry.key and entry.value is not None:
            values[entry.key] = entry.value
            is_literal = entry.original.string.partition("=")[2].lstrip().startswith("'")
            if "${" in entry.value and not is_literal:
                unfilled.append(entry.key)
    return values, mistakes, unfilled
