"""What an audit's rules are given, and what they give back."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

NOT_EXECUTED = ("name", "description", "tags", "meta", "after", "context_from")


class Subject(msgspec.Struct):
    """A job, ours or a source's, as an audit sees it."""

    name: str
    fields: dict[str, Any]
    files: dict[str, Path]  # Its script, prompt file, skills and helpers. They may be missing.
    monthly_cost_usd: float | None = None

    @property
    def enabled(self) -> bool:
        return self.fields.get("enabled") is not False

    @property
    def prompt(self) -> str:
        """Empty unless a model gets it."""
        texts = self.texts()
        given = (texts.get(field, "") for field in ("prompt_file", "prompt"))
        return "" if self.fields.get("no_agent") else "\n".join(given).strip()

    def texts(self) -> dict[str, str]:
        """Each field's text. That of `script` and `prompt_file` includes the file's."""
        executed = self.fields.keys() - NOT_EXECUTED
        texts = {field: " ".join(_texts_in(self.fields[field])) for field in executed}
        for field, file in self.files.items():
            with suppress(OSError):
                content = file.read_text(encoding="utf-8-sig", errors="replace")
                texts[field] = f"{texts.get(field, '')}\n{content}"
        return dict(sorted(texts.items()))


class Remark(msgspec.Struct):
    """A finding of the audit. A `safety` one in an enabled job makes it exit 1."""

    kind: str
    message: str
    safety: bool = False


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(each)
