"""The base of the chat deliveries: which parts a message becomes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import islice
from typing import Any, ClassVar

from runner.api import Action, Attachment, Message, Target, Transport, without_terminal_codes
from runner_builtins.chat.splitting import split
from runner_builtins.chat.styled import Mark, Styled, for_display

MAX_PARTS = 6
_EXCERPT = 1000


class Chat(Transport, ABC):
    """A part is {"post": payload} or {"file": a place in `message.files`; None is the text}."""

    reaches_people = True
    longest: ClassVar[int]
    takes_files = True

    @abstractmethod
    def render(self, piece: Styled, mentions: tuple[str, ...]) -> dict[str, Any]: ...

    @abstractmethod
    def fits(self, payload: dict[str, Any]) -> bool: ...

    @abstractmethod
    def post(self, payload: dict[str, Any], key: str) -> dict[str, Any] | None:
        """`key` is the same each time that this part is sent. Returns the receipt, if any."""

    def legend(self, actions: tuple[Action, ...]) -> str:
        """How to choose an action, where there are no buttons."""
        listed = "  ".join(f"{each.emoji} {each.label}" for each in actions)
        return f"\n\nReact, or reply with the word: {listed}"

    def offer(
        self, payload: dict[str, Any], key: str, actions: tuple[Action, ...]
    ) -> dict[str, Any] | None:
        """As `post`, with a way to choose each action."""
        return self.post(payload, key)

    @abstractmethod
    def upload(self, file: Attachment, key: str) -> None: ...

    def split(self, message: Message) -> list[dict[str, Any]]:
        def pieces(text: Styled, longest: int = self.longest) -> Iterator[Styled]:
            return split(
                text, lambda piece: self.fits(self.render(piece, message.mentions)), longest
            )

        whole = self._styled(message)
        files: list[int | None] = list(range(len(message.files))) if self.takes_files else []
        posts = list(islice(pieces(whole), MAX_PARTS + 1 if self.takes_files else None))
        if self.takes_files and len(posts) > MAX_PARTS:
            excerpt = next(pieces(whole, _EXCERPT))
            note = f"\n\n… The whole output ({len(message.text):,} characters) is attached."
            note += self.legend(message.actions) if message.actions else ""
            posts = list(pieces(excerpt._replace(text=excerpt.text + note)))
            files.insert(0, None)
        parts: list[dict[str, Any]] = [
            {"post": self.render(each, message.mentions)} for each in posts
        ]
        attached = [{"file": place} for place in files]
        if message.kind in ("question", "alert") and parts:
            parts[-1]["is_answerable"] = True  # It goes last, when the reader has seen it all.
            parts[-1:-1], attached = attached, []
        parts += attached
        return [part | {"key": f"{message.key}-{place}"} for place, part in enumerate(parts)]

    def send(self, message: Message, part: dict[str, Any]) -> dict[str, Any] | None:
        if part.get("is_answerable"):
            return self.offer(part["post"], part["key"], message.actions)
        if "post" in part:
            self.post(part["post"], part["key"])
        elif part["file"] is None:
            name = "output.md" if message.format == "markdown" else "output.txt"
            text = self.target.redact(without_terminal_codes(message.text))
            self.upload(Attachment(name, text.encode()), part["key"])
        else:
            self.upload(message.files[part["file"]], part["key"])
        return None

    def amended(self, payload: dict[str, Any], key: str, line: str) -> dict[str, Any]:
        """For a service whose markup is in the text. If both do not fit, only the line stays."""
        alone = self.render(Styled(for_display(line), ()), ())
        both = alone | {key: f"{payload[key]}\n\n{alone[key]}"}
        return both if self.fits(both) else alone

    def _styled(self, message: Message) -> Styled:
        text, marks = for_display(message.text), tuple[Mark, ...]()
        if message.format == "markdown":
            from runner_builtins.chat.markdown import read_markdown

            # Past this length it is a file anyway, and parsing is slow.
            text, marks = read_markdown(text) if len(text) < 200_000 else (text, marks)
        if (safe := self.target.redact(text)) != text:
            text, marks = safe, ()
        text += self.legend(message.actions) if message.actions else ""
        return Styled(text + ("" if self.takes_files else message.unattached()), marks)


def address_of(target: Target, platform: str) -> str:
    """A bare `telegram`, `discord` or `slack` is the home channel, else the webhook."""
    home_channel = f"{platform}_HOME_CHANNEL"
    named = target.address or target.variable(home_channel)
    return named or target.variable(f"{platform}_WEBHOOK_URL") or target.secret(home_channel)


def endpoint(target: Target, platform: str, default: str) -> str:
    return (target.variable(f"{platform}_API_URL") or default).rstrip("/")
