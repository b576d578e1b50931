"""What a delivery plugin works with: a Target, a Message, and the Transport between them."""

from collections.abc import Collection, Iterable
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from runner.base.home import Home
from runner.base.placeholders import expand_path
from runner.http import Client
from runner.model.message import Action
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
    kind: str  # output, alert, manual, question or reply
    text: str
    format: str  # text or markdown
    mentions: tuple[str, ...]
    files: list[Attachment]
    job: str
    run_id: int | None
    slot: datetime
    home: Path
    target: Target
    actions: tuple[Action, ...] = ()

    @property
    def address(self) -> str:
        return self.target.address

    def unattached(self) -> str:
        """Lines to add to the text for a target that takes no files."""
        return "".join(f"\n[not attached here: {file.name}]" for file in self.files)

    def path(self, path: str) -> Path:
        """Expands the placeholders in a path. A relative one starts at the home."""
        return Home(self.home).resolve(expand_path(path, self.job, self.slot))


class Post(msgspec.Struct, frozen=True):
    """A message of ours whose actions are still on offer."""

    receipt: dict[str, Any]  # As `send` returned it.
    actions: tuple[Action, ...]


class Heard(msgspec.Struct, frozen=True):
    """What a person has written, or has chosen on a post. With only a `cursor`, nothing."""

    cursor: Any  # The next `listen` gets it back, once this has been dealt with.
    user: str = ""
    address: str = ""  # Where the reply goes.
    at: float | None = None  # None if the service does not say when.
    text: str = ""
    post: str | None = None  # The `id` in the receipt of the post that it answers.
    is_choice: bool = False  # Then `text` is an action's label, and may be heard again and again.


class Transport:
    """A delivery that needs more than one function. Making one must not use the network."""

    reaches_people: ClassVar[bool] = False  # Whether a job's alerts may fall back to it.
    max_attempts: ClassVar[int] = 80  # About three days.

    chat: str | None = None  # Targets that name the same chat share one pace.
    gap: float = 0  # Seconds between two parts, unless `settings.send_gap` says otherwise.
    rest: float = 0  # `send` sets this when the service asks for a pause before the next part.

    inbox: str | None = None  # What `listen` reads. Targets that name the same are read once.
    user_id: ClassVar[str] = ".+"  # The pattern of the ids that `listen` gives.
    can_wait: ClassVar[bool] = False  # Whether `listen` honours `wait`.
    takes_bare_commands: ClassVar[bool] = False  # If its users cannot start a message with "/".

    def __init__(self, target: Target) -> None:
        self.target = target

    @staticmethod
    def check(address: str) -> object:
        """Raises ValueError for a bad address."""
        return None

    def split(self, message: Message) -> Iterable[Any]:
        """The parts, as JSON values. They are stored, so that sending can resume."""
        return [None]

    def send(self, message: Message, part: Any) -> dict[str, Any] | None:
        """Raises if the part was not sent. A receipt, with an `id`, lets it be answered."""
        raise NotImplementedError

    def amend(self, receipt: dict[str, Any], line: str) -> None:
        """Adds a line to a message that was sent, and takes its buttons away."""

    def listen(
        self, cursor: Any, users: Collection[str], posts: list[Post], wait: float
    ) -> Iterable[Heard]:
        """What `users` have said since `cursor`, which is None at first. It may `wait` for that."""
        return ()

    @staticmethod
    def address_of_user(user: str) -> str | None:
        """For a service that can be listened to although no target names it."""
        return None

    def probe(self) -> str | None:
        """Checks the target without posting, for `doctor`. Says what it found, or raises."""
        return None
