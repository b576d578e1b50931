"""A warm parent: it forks a child for each connection, and answers with its id and exit code.

It has one thread, so that forking is safe. It ends, with its children, when its input closes.
"""

import os
import select
import signal
import socket
import sys
from contextlib import suppress

from support.warm import child, resident  # noqa: F401 (a child finds it in sys.modules)
from support.warm.client import encode
from support.warm.preload import preload


class Parent:
    def __init__(self, listener, folder):
        self._listener, self._folder = listener, folder
        self._clients = {}  # The connection that waits for each child, by process id.
        self._signals, self._wakeup = socket.socketpair()
        self._wakeup.setblocking(False)
        signal.set_wakeup_fd(self._wakeup.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def serve(self):
        while sys.stdin not in (ready := self._wait()):
            for pid, client in list(self._clients.items()):
                if client in ready:  # It sends nothing after its request, so it has gone.
                    self._kill(pid)
            if self._signals in ready:
                self._signals.recv(4096)
                self._report_exits()
            if self._listener in ready:
                self._fork()
        for pid in list(self._clients):
            self._kill(pid)

    def _wait(self):
        watched = [sys.stdin, self._signals, self._listener, *self._clients.values()]
        return select.select(watched, [], [])[0]

    def _fork(self):
        client = self._listener.accept()[0]
        try:
            request = child.Request.read(client)
        except (OSError, EOFError):  # The client was killed while it asked.
            client.close()
            return
        if (pid := os.fork()) == 0:
            signal.set_wakeup_fd(-1)
            for each in (client, self._listener, self._signals, self._wakeup):
                each.close()
            for each in self._clients.values():
                each.close()
            child.run(request, self._folder)
        request.close()
        self._clients[pid] = client
        _tell(client, pid)

    def _report_exits(self):
        for pid in list(self._clients):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                with self._clients.pop(pid) as client:
                    _tell(client, os.waitstatus_to_exitcode(status))

    def _kill(self, pid):
        os.kill(pid, signal.SIGKILL)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        self._clients.pop(pid).close()


def _tell(client, number):
    with suppress(OSError):
        client.sendall(encode(number))


def main(descriptor):
    listener = socket.socket(fileno=int(descriptor))
    folder, name = os.path.split(listener.getsockname())
    # Loading waits for the first request, since many selections of tests never make one.
    if sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        preload(name)
        Parent(listener, folder).serve()
    os._exit(0)  # Unloading the libraries would take a second.
