"""What a delivery plugin works with: a Target, a Message, and the Transport between them."""

from collections.abc import Iterable
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from runner.base.home import Home
from runner.base.placeholders import expand_path
from runner.http import Client
from runner.model.settings import Settings
from runner.secrets import Secrets


class Target:
    """`address` is what follows `name:`, with `${NAME}` filled in.

    `memory` holds JSON values that are kept for the target from one message to the next.
    """

    def __init__(self, address: str, settings: Settings, secrets: Secrets) -> None:
        self.address = secrets.fill(address)
        self.memory: dict[str, Any] = {}
        self.settings = settings
        self._secrets = secrets

    def variable(self, name: str) -> str | None:
        """A value from `.env`."""
        return (self._secrets.get(name) or "").strip() or None

    def secret(self, name: str) -> str:
        """A value that sending needs. Without it the messages wait, and `validate` warns."""
        return self._secrets.require(name).strip()

    def fill(self, text: str) -> str:
        """Replaces each `${NAME}` from `.env`."""
        return self._secrets.fill(text)

    def redact(self, text: str) -> str:
        """For text that was transformed, which may have put a secret back together."""
        return self._secrets.redactor.text(text)

    @cached_property
    def http(self) -> Client:
        return Client(self.settings.send_timeout, self._secrets.values)


class Attachment(msgspec.Struct, frozen=True):
    name: str
    data: bytes


class Message(msgspec.Struct, frozen=True, kw_only=True):
    """One text for one target. `id` and `key` stay the same when it is sent again."""

    id: int
    key: str  # Sixteen characters, unique across homes.
    kind: str  # output, alert or manual
    text: str
    format: str  # text or markdown
    mentions: tuple[str, ...]
    files: list[Attachment]
    job: str
    run_id: int | None
    slot: datetime
    home: Path
    target: Target

    @property
    def address(self) -> str:
        return self.target.address

    def unattached(self) -> str:
        """Lines to add to the text for a target that takes no files."""
        return "".join(f"\n[not attached here: {file.name}]" for file in self.files)

    def path(self, path: str) -> Path:
        """Expands the placeholders in a path. A relative one starts at the home."""
        return Home(self.home).resolve(expand_path(path, self.job, self.slot))


class Transport:
    """A delivery that needs more than one function. Only `send` and `probe` may use the network."""

    reaches_people: ClassVar[bool] = False  # Whether a job's alerts may fall back to it.
    max_attempts: ClassVar[int] = 80  # About three days.

    chat: str | None = None  # Targets that name the same chat share one pace.
    gap: float = 0  # Seconds between two parts, unless `settings.send_gap` says otherwise.
    rest: float = 0  # `send` sets this when the service asks for a pause before the next part.

    def __init__(self, target: Target) -> None:
        self.target = target

    @staticmethod
    def check(address: str) -> object:
        """Raises ValueError for a bad address."""
        return None

    def split(self, message: Message) -> Iterable[Any]:
        """The parts, as JSON values. They are stored, so that sending can resume."""
        return [None]

    def send(self, message: Message, part: Any) -> None:
        """Raises if the part was not sent."""
        raise NotImplementedError

    def probe(self) -> str | None:
        """Checks the target without posting, for `doctor`. Says what it found, or raises."""
        return None
