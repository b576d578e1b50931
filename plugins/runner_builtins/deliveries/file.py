"""`file:PATH`: appends each message, as a line or several."""

import fcntl
import os

from runner.api import DeliveryError, Message, delivery, without_terminal_codes


def _check(address: str) -> None:
    if not address or address.endswith("/") or "\0" in address:
        raise ValueError("a file target needs the path of a file, as in file:state/report.md")


@delivery("file", check=_check)
def append(message: Message) -> None:
    """Appends to a file."""
    path = message.path(message.address)
    if path.is_dir():
        raise DeliveryError(f"{path} is a folder", permanent=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    text = message.target.redact(without_terminal_codes(message.text))
    with open(path, "ab", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # Two targets may spell one file differently.
        size, rest = (
            os.fstat(file.fileno()).st_size,
            f"{text}{message.unattached()}\n".encode(),
        )
        try:
            while rest:
                rest = rest[file.write(rest) :]
            if path.is_file():
                os.fsync(file.fileno())
        except OSError:
            if path.is_file():
                file.truncate(size)  # Or the next attempt would follow half a message.
            raise
