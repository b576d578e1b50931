"""Asking ../forker.py for a process."""

import json
import os
import socket


def is_cold():
    """One process in ten is a new interpreter, and so imports as it would in real use."""
    return os.urandom(1)[0] < 256 / 10


def start(address, argv, descriptors):
    """Runs the module `argv[0]`. `descriptors` maps its numbers to ours. Returns its id."""
    with socket.socket(socket.AF_UNIX) as forker:
        forker.connect(address)
        request = json.dumps([argv, os.getcwd(), list(descriptors)]).encode()
        socket.send_fds(forker, [request], list(descriptors.values()))
        return int(forker.recv(32))
