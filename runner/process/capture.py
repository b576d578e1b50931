"""One output stream of a job: redacted, capped to a head and a tail, and mirrored on disk."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from runner.secrets import Redactor

HEAD_BYTES = TAIL_BYTES = 512 * 1024


class Capture:
    def __init__(
        self, path: Path, redactor: Redactor, echo: Callable[[bytes], object] | None = None
    ) -> None:
        self._path = path
        self._redactor = redactor
        self._echo = echo
        self._held = b""  # May be the start of a secret.
        self._head = bytearray()
        self._tail = bytearray()
        self._total = 0
        self._mirrored = 0
        self._next_mirror = time.monotonic() + 0.05  # A short run needs no file.

    def write(self, data: bytes) -> None:
        # Redacted before the cut, which could otherwise leave half of a secret.
        safe, self._held = self._redactor.mask_so_far(self._held + data)
        self._keep(safe)

    def finish(self) -> str:
        self._keep(self._redactor.mask(self._held))
        self._held = b""
        return self._content().decode(errors="replace")

    def mirror(self) -> None:
        """For `logs -f`, and for the record if the worker dies. At most a few times a second."""
        if self._mirrored == self._total or time.monotonic() < self._next_mirror:
            return
        unchanged = min(self._mirrored, HEAD_BYTES)
        # A full disk must not fail the job: what counts is in memory.
        with suppress(OSError), open(self._path, "ab") as file:
            file.truncate(unchanged)
            file.write(self._content()[unchanged:])
            file.flush()
            self._mirrored = self._total
        self._next_mirror = time.monotonic() + 0.2

    def _keep(self, data: bytes) -> None:
        room = HEAD_BYTES - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[:-TAIL_BYTES]
        self._total += len(data)
        if self._echo and data:
            self._echo(data)

    def _content(self) -> bytes:
        cut = self._total - len(self._head) - len(self._tail)
        notice = f"\n[... {cut:,} bytes cut ...]\n".encode() if cut else b""
        return b"".join((self._head, notice, self._tail))
