"""A process that runs one command after another, since even a fork costs more than most commands.

If a command leaves a file open or a thread running, the next command gets a new process.
"""

import gc
import os
import signal
import socket
import stat
import sys
import tempfile
import threading
import traceback
from concurrent.futures.thread import _threads_queues
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection

from support.warm import child
from support.warm.client import Process

_CHANNEL = 3
_SERVE = "import sys; sys.modules['support.warm.resident'].serve()"
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Resident:
    """The tests' side."""

    def __init__(self):
        self._process = None

    def run(self, address, words, env, typed):
        """Returns the exit code, the output and the errors."""
        if not self._process:
            ours, theirs = socket.socketpair()
            with theirs:
                descriptors = {0: 2, 1: 2, 2: 2, _CHANNEL: theirs.fileno()}
                self._process = Process(address, ["-c", _SERVE], env, descriptors)
            self._channel = Connection(ours.detach())
        is_clean = False
        try:
            self._channel.send((words, env, os.getcwd(), typed))
            *ending, is_clean = self._channel.recv()
        finally:
            if not is_clean:
                self.close()
        return ending

    def close(self):
        if self._process:
            self._channel.close()
            self._process.close()
            self._process = None


def serve():
    os.set_inheritable(_CHANNEL, False)
    channel, handlers = Connection(_CHANNEL), {each: signal.getsignal(each) for each in _SIGNALS}
    _work_in_this_process()
    sys.modules["runner.base.deadline"].exit_soon = lambda _: None
    while True:
        words, env, cwd, typed = channel.recv()
        os.chdir(cwd)
        child.take_environment(env)
        path = list(sys.path)
        ending = _run(words, typed)
        sys.path[:] = path
        for number, handler in handlers.items():
            signal.signal(number, handler)
        channel.send((*ending, _tidy_up()))


def _run(words, typed):
    with ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile(buffering=0)) for _ in range(3)]
        os.pwrite(files[0].fileno(), typed, 0)
        for number, file in enumerate(files):
            os.dup2(file.fileno(), number)
        child.open_streams()
        try:
            code = child.run_program(*words)
        except Exception:
            traceback.print_exc()
            code = 1
        for thread in threading.enumerate():
            is_pooled = thread in _threads_queues  # Such a thread waits for more work until exit.
            if not (thread.daemon or is_pooled or thread is threading.current_thread()):
                thread.join()
        sys.stdout.flush()
        sys.stderr.flush()
        return code, *(os.pread(file.fileno(), file.tell(), 0) for file in files[1:])


def _tidy_up():
    """Returns whether nothing of the command is left."""
    gc.collect()
    gc.freeze()  # The next collection then looks only at the next command's objects.
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    is_clean = threading.active_count() == 1
    for descriptor in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):  # One was the listing's own.
            if descriptor > _CHANNEL and stat.S_ISFIFO(os.fstat(descriptor).st_mode):
                os.close(descriptor)  # A command leaves its workers' pipe to its exit.
            elif descriptor > _CHANNEL:
                is_clean = False
    return is_clean


def _work_in_this_process():
    """A tick that waits for one worker does that worker's work itself. More are really forked."""
    from runner.engine.pool import WorkerPool

    fork, wait, waiting = WorkerPool.fork, WorkerPool.wait, []

    def fork_later(pool, count, work):
        waiting.append(work) if count == 1 else fork(pool, count, work)

    def work_and_wait(pool):
        while waiting:
            with _logging_to(pool._runtime.home):
                waiting.pop()(pool._runtime, pool)
        return wait(pool)

    WorkerPool.fork, WorkerPool.wait = fork_later, work_and_wait


@contextmanager
def _logging_to(home):
    streams, cwd = {number: os.dup(number) for number in (1, 2)}, os.getcwd()
    with open(home.worker_log, "ab") as log:
        os.chdir(home.root)
        for number in streams:
            os.dup2(log.fileno(), number)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.chdir(cwd)
        for number, saved in streams.items():
            os.dup2(saved, number)
            os.close(saved)
