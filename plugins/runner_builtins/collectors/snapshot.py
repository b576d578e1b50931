"""Lines of text in a form that fits a checkpoint."""

import zlib
from base64 import b64decode, b64encode

_MAX_BYTES = 3_000_000  # In base64 that is a little under the checkpoint's 4 MiB.


def pack(lines: list[str]) -> str | None:
    """None if they do not fit."""
    packed = zlib.compress("\n".join(lines).encode(errors="replace"))
    return b64encode(packed).decode() if len(packed) <= _MAX_BYTES else None


def unpack(packed: str | None) -> list[str] | None:
    if packed is None:
        return None
    text = zlib.decompress(b64decode(packed)).decode()
    return text.split("\n") if text else []
