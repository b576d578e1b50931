"""A ScratchHome whose commands run in the resident process, or in a fork of a warm parent."""

import io
import os
import re
import select
import subprocess
from contextlib import ExitStack, closing

from runner.testing import ScratchHome
from support.warm.client import Process
from support.warm.routing import PYTHON, address_for, through_stand_in

# A drop-in that reaches past the API, may end its process, or imports a helper that would be kept.
_CHANGES_ITS_PROCESS = re.compile(r"runner\.(?!api)|exit|exec\(|import _")


class WarmHome(ScratchHome):
    def __init__(self, path, sockets, resident):
        super().__init__(path)
        self.sockets, self._resident = sockets, resident

    def cli(self, *words, exits=0, stdin=""):
        argv, typed = [*self.argv, *map(os.fspath, words)], stdin.encode()
        address = address_for(self.sockets, argv, self.env)
        if not address or len(typed) > select.PIPE_BUF:  # More might not fit in the pipe.
            return super().cli(*words, exits=exits, stdin=stdin)
        run = _run if self._needs_own_process(words) else self._resident.run
        code, *printed = run(address, argv[len(PYTHON) :], self.env, typed)
        # The wrapper translates line endings, as subprocess does.
        texts = (io.TextIOWrapper(io.BytesIO(data), "utf-8").read() for data in printed)
        result = subprocess.CompletedProcess(argv, code, *texts)
        if exits not in (None, result.returncode):
            said = result.stdout + result.stderr
            raise AssertionError(f"runner {' '.join(words)} exited {result.returncode}:\n{said}")
        return result

    def _needs_own_process(self, words):
        leaves_workers = "tick" in words and "--wait" not in words
        has_own_zone = self.env.get("TZ") != "UTC"  # A process reads its zone once.
        drop_ins = (file.read_text() for file in self.path.glob("plugins/*.py"))
        return leaves_workers or has_own_zone or any(map(_CHANGES_ITS_PROCESS.search, drop_ins))


def warmed(home, argv):
    """The command line for a test that starts `argv` itself. A cold home leaves it as it is."""
    return through_stand_in(home.sockets, argv, home.env) if isinstance(home, WarmHome) else argv


def _run(address, words, env, typed):
    """Returns the exit code, the output and the errors."""
    with ExitStack() as stack:
        (its_input, typing), (output, its_output), (errors, its_errors) = (
            _pipe(stack) for _ in range(3)
        )
        with typing:
            typing.write(typed)
        with its_input, its_output, its_errors:
            streams = (each.fileno() for each in (its_input, its_output, its_errors))
            process = Process(address, words, env, dict(enumerate(streams)))
        with closing(process):
            texts = _read_to_the_end(output, errors)
            return process.wait(), *texts


def _pipe(stack):
    reader, writer = os.pipe()
    return stack.enter_context(io.FileIO(reader)), stack.enter_context(io.FileIO(writer, "w"))


def _read_to_the_end(*pipes):
    received, still_open = {pipe: bytearray() for pipe in pipes}, list(pipes)
    while still_open:
        for pipe in select.select(still_open, [], [])[0]:
            if data := pipe.read(1 << 16):
                received[pipe] += data
            else:
                still_open.remove(pipe)
    return received.values()
