"""Reading and changing one key of `settings` or of `channels`."""

from collections.abc import Callable
from typing import Any, ClassVar

from runner.base.errors import RunnerError, did_you_mean
from runner.base.home import Home
from runner.console.values import in_shape, json_or_text
from runner.engine.editing import editing
from runner.engine.runtime import Runtime
from runner.features.configuring.checks import as_it_is, masked, masked_section, refusals, warnings
from runner.model.job import LOCAL
from runner.plugins.fields import Field, Setting, parse_name
from runner.registry.core_fields import SETTINGS
from runner.registry.document import read_document
from runner.registry.validate import Registry, validate
from runner.secrets import Secrets

Json = dict[str, Any]


class Section:
    key: ClassVar[str]
    noun: ClassVar[str]

    def __init__(self, home: Home) -> None:
        home.require_registry()
        self._home = home

    def get(self, name: str | None) -> Json:
        document = read_document(self._home.registry)
        registry = as_it_is(document, self._home)
        written = self._written(document)
        shown = masked_section(self.key, written, Secrets(self._home, registry.settings))
        if name is None:
            return shown
        return {name.strip(): self._find(shown, name.strip(), registry)}

    def set(self, name: str, words: tuple[str, ...]) -> list[str]:
        """Returns warnings."""
        return self._edit(name, lambda written, before: self._put(written, name, words, before))

    def unset(self, name: str) -> list[str]:
        return self._edit(name, lambda written, _: self._drop(written, name))

    def _edit(self, name: str, change: Callable[[Json, Registry], None]) -> list[str]:
        home = self._home
        with Runtime(home) as runtime, editing(runtime) as draft:
            before = as_it_is(draft.document, home)
            written = self._written(draft.document)
            change(written, before)
            if self.key not in draft.document:  # It belongs above the long list of jobs.
                draft.document |= {self.key: written, "jobs": draft.document.pop("jobs")}
            draft.document[self.key] = written
            after = validate(draft.document, home)
            secrets = Secrets(home, after.settings)
            if found := refusals(before, after, self.key, self._field_of(name)):
                raise RunnerError("\n  ".join(["nothing was changed:", *masked(found, secrets)]))
        field = self._field_of(name)
        return warnings(after, secrets, self.key, field, written.get(field))

    def _written(self, document: Json) -> Json:
        if not isinstance(written := document.get(self.key) or {}, dict):
            raise RunnerError(f'"{self.key}" in registry.json must be an object')
        return written

    def _field_of(self, name: str) -> str:
        return name

    def _find(self, written: Json, name: str, registry: Registry) -> Any:
        if name not in written:
            raise RunnerError(f'there is no {self.noun} "{name}"{did_you_mean(name, written)}')
        return written[name]

    def _put(self, written: Json, name: str, words: tuple[str, ...], registry: Registry) -> None:
        raise NotImplementedError

    def _drop(self, written: Json, name: str) -> None:
        if name not in written:
            raise RunnerError(f'the {self.noun} "{name}" is not set{did_you_mean(name, written)}')
        del written[name]


class Channels(Section):
    key, noun = "channels", "channel"

    def _put(self, written: Json, name: str, words: tuple[str, ...], registry: Registry) -> None:
        try:
            parse_name(name)
        except ValueError as error:
            raise RunnerError(f"a channel's name {error}") from None
        if name == LOCAL or {":", ","} & set(name):  # The name may be a target, with its token.
            raise RunnerError(f'a channel\'s name cannot be "{LOCAL}", or have a ":" or a ","')
        if not all(word.strip(", ") for word in words):
            raise RunnerError("a target is empty; `runner channels unset` removes a channel")
        written[name] = list(words) if len(words) > 1 else words[0]


class Settings(Section):
    """A name may reach into a setting that is an object, as `retention.max_age` does."""

    key, noun = "settings", "setting"

    def _field_of(self, name: str) -> str:
        return name.partition(".")[0]

    def _find(self, written: Json, name: str, registry: Registry) -> Any:
        field, dot, key = name.partition(".")
        if field not in written:
            _declared(field, registry)
        value = written.get(field)
        return (value.get(key) if isinstance(value, dict) else None) if dot else value

    def _put(self, written: Json, name: str, words: tuple[str, ...], registry: Registry) -> None:
        field, dot, key = name.partition(".")
        shape = _declared(field, registry).type
        if dot:
            values = list(map(json_or_text, words))
            others = written[field] if isinstance(written.get(field), dict) else {}
            written[field] = others | {key: values if len(values) > 1 else values[0]}
        elif len(words) > 1:
            written[field] = list(words)
        else:
            is_cleared = words[0] in ("false", "[]")
            written[field] = json_or_text(words[0]) if is_cleared else _value(words[0], shape)

    def _drop(self, written: Json, name: str) -> None:
        field, dot, key = name.partition(".")
        if not (dot and isinstance(holder := written.get(field), dict) and key in holder):
            super()._drop(written, name)
        elif len(holder) > 1:
            del holder[key]
        else:
            del written[field]


def _value(word: str, shape: Any) -> Any:
    """An object that does not fit stays an object, so that the error names its mistake."""
    value = json_or_text(word)
    return value if isinstance(value, dict) and shape is not str else in_shape(word, shape)


def _declared(name: str, registry: Registry) -> Field:
    known = {**registry.plugins.of(Setting), **{each.name: each for each in SETTINGS}}
    if name not in known:
        hint = "" if did_you_mean(name, known) else f"; there are {', '.join(sorted(known))}"
        raise RunnerError(registry.plugins.unknown("setting", name.partition("=")[0], known) + hint)
    return known[name]
