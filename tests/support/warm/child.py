"""Makes a forked process behave as `python -P -m MODULE` or `python -P -c CODE` would."""

import atexit
import fcntl
import io
import marshal
import os
import runpy
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from typing import NamedTuple

from support.warm import client
from support.warm.routing import through_stand_in

_MAX_DESCRIPTORS = 16


class Request(NamedTuple):
    words: list[str]
    env: dict
    cwd: str
    descriptors: dict[int, int]  # The number that the child expects -> the one received.

    @classmethod
    def read(cls, connection):
        size, received, *_ = socket.recv_fds(connection, client.NUMBER_BYTES, _MAX_DESCRIPTORS)
        with connection.makefile("rb") as stream:
            words, env, cwd, numbers = marshal.loads(stream.read(client.decode(size)))
        return cls(words, env, cwd, dict(zip(numbers, received, strict=True)))

    def close(self):
        for descriptor in self.descriptors.values():
            os.close(descriptor)


def run(request, folder):
    """Never returns."""
    code = 1
    try:
        os.setsid()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        _take_descriptors(request)
        os.chdir(request.cwd)
        take_environment(request.env)
        open_streams()
        _start_descendants_warm(folder)
        code = run_program(*request.words)
        _shut_down()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code)


def _take_descriptors(request):
    # They move out of the way first, because one may have arrived under another's number.
    floor = max(request.descriptors) + 1
    moved = {
        number: fcntl.fcntl(received, fcntl.F_DUPFD, floor)
        for number, received in request.descriptors.items()
    }
    request.close()
    for number, descriptor in moved.items():
        os.dup2(descriptor, number)
        os.close(descriptor)


def take_environment(env):
    os.environ.clear()
    os.environ.update({os.fsdecode(name): os.fsdecode(value) for name, value in env.items()})
    time.tzset()


def open_streams():
    """The parent's streams remember what kind of file they were opened on."""
    unbuffered = "PYTHONUNBUFFERED" in os.environ

    def stream(number, mode, errors):
        buffering = 0 if unbuffered and number else -1
        binary = open(number, mode, buffering, closefd=False)  # noqa: SIM115 (it stays open)
        by_line = number == 2 or binary.isatty()
        return io.TextIOWrapper(binary, "utf-8", errors, "\n", by_line, unbuffered)

    sys.stdin = sys.__stdin__ = stream(0, "rb", "surrogateescape")
    sys.stdout = sys.__stdout__ = stream(1, "wb", "surrogateescape")
    sys.stderr = sys.__stderr__ = stream(2, "wb", "backslashreplace")


def _start_descendants_warm(folder):
    """Where the product starts one of its own modules, a stand-in asks a parent to run it."""
    start = subprocess.Popen.__init__

    def start_warm(self, args, *more, **options):
        if isinstance(args, list):
            # A job starts behind `sh -c SCRIPT NAME INPUT`. Anything more in front of Python is a
            # wrapper, such as the sandbox, and a forked process would not be inside it.
            at = 5 if args[:2] == ["/bin/sh", "-c"] else 0
            env = os.environ if options.get("env") is None else options["env"]
            args = args[:at] + through_stand_in(folder, args[at:], env)
        start(self, args, *more, **options)

    subprocess.Popen.__init__ = start_warm


def run_program(flag, program, *arguments):
    """Returns the exit code."""
    sys.argv = [flag, *arguments]
    try:
        if flag == "-c":
            exec(program, {"__name__": "__main__"})
        else:
            _run_module(program)
    except SystemExit as ending:
        if isinstance(ending.code, int | None):
            return ending.code or 0
        print(ending.code, file=sys.stderr)
        return 1
    return 0


def _run_module(module):
    for name in (module, f"{module}.__main__"):
        if not hasattr(sys.modules.get(name), "__path__"):
            sys.modules.pop(name, None)  # runpy warns about a module that is loaded already.
    runpy.run_module(module, run_name="__main__", alter_sys=True)


def _shut_down():
    """Does what an interpreter does at its end, apart from freeing every object."""
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
