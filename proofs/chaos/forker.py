"""Starts the runner's processes as forks of one that has made their imports.

Imports are most of a new interpreter's life, and a kill during them tests nothing. Each process is
orphaned at once, and so becomes a child of the harness. This one ends when its input closes.
"""

import fcntl
import json
import os
import runpy
import select
import socket
import sys
from contextlib import suppress
from pathlib import Path

_OUT_OF_THE_WAY = 500


def _import_everything():
    sys.path.append(str(Path(__file__).parents[2] / "tests"))
    from runner.base import disk
    from support.warm.preload import preload

    reserve = disk.RESERVE_BYTES
    preload("chaos")
    disk.RESERVE_BYTES = reserve  # The tests lower it, but here the disk really fills.


def _serve(listener):
    """Returns only in a new process, with the request for it and its descriptors."""
    reader, writer = os.pipe()
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        with listener.accept()[0] as client, suppress(ConnectionError):  # It may be killed.
            request, descriptors, *_ = socket.recv_fds(client, 1 << 16, 4)
            if not request:
                continue
            if not (between := os.fork()):
                if pid := os.fork():
                    os.write(writer, str(pid).encode())
                    os._exit(0)
                _close(reader, writer)
                return json.loads(request), descriptors
            _close(*descriptors)
            os.waitpid(between, 0)
            client.sendall(os.read(reader, 32))
    os._exit(0)


def _become(request, received):
    sys.argv, folder, numbers = request
    moved = [fcntl.fcntl(each, fcntl.F_DUPFD, _OUT_OF_THE_WAY) for each in received]
    _close(*received)
    for descriptor, number in zip(moved, numbers, strict=True):
        os.dup2(descriptor, number)
    _close(*moved)
    os.setsid()
    os.chdir(folder)
    del sys.modules[sys.argv[0]]
    runpy.run_module(sys.argv[0], run_name="__main__")


def _close(*descriptors):
    for each in descriptors:
        os.close(each)


if __name__ == "__main__":
    _import_everything()
    with socket.socket(fileno=int(sys.argv[1])) as listening:
        order = _serve(listening)
    _become(*order)
