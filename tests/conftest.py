import pytest

from support.web import Site


@pytest.fixture
def home(runner_home):
    return runner_home


@pytest.fixture
def site():
    with Site() as site:
        yield site
