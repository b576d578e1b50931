"""The pytest side: `--cold`, the parents' lifetime, and the `new_home` fixture."""

import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from runner.testing import ScratchHome
from support.warm.home import WarmHome
from support.warm.resident import Resident
from support.warm.routing import PARENTS

_SOCKETS = pytest.StashKey[str | None]()

# The tests' folder leaves the path again, so that the product cannot import from it.
_START = """
import sys
sys.path.append(sys.argv[1])
from support.warm.parent import main
sys.path.pop()
main(sys.argv[2])
"""


def pytest_addoption(parser):
    parser.addoption("--cold", action="store_true", help="start a new interpreter for each command")


def pytest_configure(config):
    if config.getoption("cold"):
        config.stash[_SOCKETS] = None
    elif hasattr(config, "workerinput"):  # xdist's workers share the controller's parents.
        config.stash[_SOCKETS] = config.workerinput["warm_sockets"]
    else:
        stack = ExitStack()
        config.add_cleanup(stack.close)
        folder = config.stash[_SOCKETS] = stack.enter_context(tempfile.TemporaryDirectory())
        for name in PARENTS:
            stack.enter_context(_start_parent(f"{folder}/{name}"))


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    node.workerinput["warm_sockets"] = node.config.stash[_SOCKETS]


def _start_parent(address):
    """Leaving the returned process's context closes its input, which ends it."""
    with socket.create_server(address, family=socket.AF_UNIX) as listener:
        return subprocess.Popen(
            [sys.executable, "-P", "-c", _START, Path(__file__).parents[2], str(listener.fileno())],
            env={},
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            start_new_session=True,  # Ctrl-C is for pytest, whose teardown still runs commands.
        )


@pytest.fixture(scope="session")
def resident():
    with closing(Resident()) as resident:
        yield resident


@pytest.fixture
def new_home(request, tmp_path, resident):
    """Makes a home of the given name, which is closed after the test."""
    sockets = request.config.stash[_SOCKETS]
    is_cold = not sockets or request.node.get_closest_marker("cold")

    def make(name):
        path = tmp_path / name
        home = ScratchHome(path) if is_cold else WarmHome(path, sockets, resident)
        return stack.enter_context(closing(home))

    with ExitStack() as stack:
        yield make
