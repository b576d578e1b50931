"""Asks a warm parent for a process. As a script, it stands in for that process until it ends.

The script starts once for every collector and agent, so it imports only modules written in C.
"""

import _signal
import _socket
import marshal
import posix
import sys

NUMBER_BYTES = 4


def encode(*numbers):
    return b"".join(each.to_bytes(NUMBER_BYTES, sys.byteorder, signed=True) for each in numbers)


def decode(data):
    return int.from_bytes(data, sys.byteorder, signed=True)


class Process:
    """Runs `python -P WORDS`. `descriptors` maps each of its descriptors to one of ours."""

    def __init__(self, address, words, env, descriptors):
        request = marshal.dumps((words, env, posix.getcwd(), list(descriptors)))
        rights = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, encode(*descriptors.values()))
        self._socket = _socket.socket(_socket.AF_UNIX)
        self._socket.connect(address)
        self._socket.sendmsg([encode(len(request))], [rights])
        self._socket.sendall(request)
        self.pid = self._receive()

    def wait(self):
        """Returns the exit code, which is negative for a signal."""
        return self._receive()

    def close(self):
        """The parent kills the process if it is still running."""
        self._socket.close()

    def _receive(self):
        if not (data := self._socket.recv(NUMBER_BYTES, _socket.MSG_WAITALL)):
            raise ConnectionError("the warm parent has ended")
        return decode(data)


def _inherited_descriptors():
    for descriptor in map(int, posix.listdir("/dev/fd")):
        try:
            posix.fstat(descriptor)
        except OSError:  # This one was the listing's own.
            continue
        yield descriptor


def stand_in(address, *words):
    descriptors = {each: each for each in _inherited_descriptors()}
    process = Process(address, words, posix.environ, descriptors)
    for number in (_signal.SIGTERM, _signal.SIGINT, _signal.SIGHUP):
        _signal.signal(number, lambda number, _: posix.kill(process.pid, number))
    if (code := process.wait()) < 0:
        if -code != _signal.SIGKILL:
            _signal.signal(-code, _signal.SIG_DFL)
        posix.kill(posix.getpid(), -code)
    posix._exit(code)


if __name__ == "__main__":
    stand_in(*sys.argv[1:])
