"""A Field serves validation, the JSON Schema and the flags of `add` and `edit` alike."""

import re
from collections.abc import Callable
from typing import Annotated, Any, ClassVar

import msgspec
from msgspec import UNSET

from runner.base.errors import did_you_mean
from runner.model.job import Job
from runner.plugins.catalog import Extension

MAX_NAME_LENGTH = 128

Count = Annotated[int, msgspec.Meta(ge=1, le=10**9)]
Duration = str | float
Words = str | list[str]


class Field(Extension, msgspec.Struct, frozen=True):
    """A key of a job or of `settings`.

    `type` is its JSON shape, as msgspec understands it. `parse` turns such a value into the one to
    keep, or raises ValueError. `cleared` is what `false` and `[]` mean, if not "left out".
    """

    name: str
    type: Any
    help: str
    parse: Callable[[Any], Any] | None = None
    choices: tuple[str, ...] = ()
    cleared: Any = UNSET

    def read(self, value: Any) -> Any:
        if self.type not in (bool, Any) and (value is False or value == []):
            return self.cleared
        try:
            value = msgspec.convert(value, self.type)
        except msgspec.ValidationError:
            value = self._read_leniently(value)
        if self.choices:
            value = value.strip().lower()
            if value not in self.choices:
                hint = did_you_mean(value, self.choices)
                raise ValueError(f'"{value}" is not one of {", ".join(self.choices)}{hint}')
        return self.parse(value) if self.parse else value

    def _read_leniently(self, value: Any) -> Any:
        """Takes 2.0 or "2" for 2, and "true" for true, since each has only one meaning."""
        try:
            converted = msgspec.convert(value, self.type, strict=False)
            # These refuse what only a text can smuggle in: thirty digits, or "nan".
            if isinstance(converted, int) and converted.bit_length() > 63:
                raise ValueError("is too large")
            return msgspec.json.decode(msgspec.json.encode(converted), type=self.type)
        except msgspec.ValidationError as error:
            message = in_json_terms(error)
            if isinstance(value, float):
                message = message.replace("got a number", f"got {value}")
            raise ValueError(message) from None


class JobField(Field, frozen=True):
    """A key that jobs and `defaults` may have. A plugin's are found in `job.fields`."""

    kind: ClassVar[str] = "job field"
    travels: bool = True  # False keeps its value in this home when another one makes the attempt.
    # With an owner, its plugin never sees the values of a later plugin's field of the same name.
    owner: str = ""

    @property
    def key(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name

    def of(self, job: Job, default: Any = None) -> Any:
        return job.fields.get(self.key, default)

    def is_used_by(self, job: Job) -> bool:
        return self.key in job.fields


class Setting(Field, frozen=True):
    """A key that `settings` may have."""

    kind: ClassVar[str] = "setting"
    owner: str = ""  # As for a JobField.

    @property
    def key(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name


def in_json_terms(error: msgspec.ValidationError) -> str:
    terms = {"str": "text", "int": "a whole number", "float": "a number", "bool": "true or false"}
    terms |= {"array": "a list", "object": "an object", "null": "null"}

    def translate(match: re.Match[str]) -> str:
        names = match[1].split(" | ")
        return " or ".join(terms[name] for name in names) if terms.keys() >= {*names} else match[0]

    message = re.sub(r"`([a-z |]+)`", translate, str(error)).replace(" - at `$", " at `")
    return message[0].lower() + message[1:]


def exact_text(value: str | float) -> str:
    """Text for an argument or a variable, which the system cannot pass if it holds a NUL."""
    if "\0" in str(value):
        raise ValueError("contains a NUL character")
    return str(value)


def trimmed(value: str) -> str:
    if not value.strip():
        raise ValueError("is empty")
    return exact_text(value.strip())


def words(value: Words) -> tuple[str, ...]:
    """A list, or one comma-separated string."""
    items = value.split(",") if isinstance(value, str) else value
    return tuple(dict.fromkeys(trimmed(item) for item in items if item.strip()))


def parse_name(value: str) -> str:
    name = trimmed(value)
    if len(name) > MAX_NAME_LENGTH:
        raise ValueError(f"is longer than {MAX_NAME_LENGTH} characters")
    if re.search(r"[\x00-\x1f\x7f-\x9f]", name):
        raise ValueError("contains a line break or another control character")
    return name
