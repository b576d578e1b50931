import pytest

from support.browser import Tab, chromium
from support.helpers import start


@pytest.fixture
def address(home):
    with start(home, "web", "--port", "0") as server:
        yield server.stdout.readline().strip()
        server.terminate()


@pytest.fixture(params=["desktop", "phone"])
def blank_tab(request):
    with chromium(request.param) as page:
        tab = Tab(page, request.param)
        yield tab
        assert tab.surprises == []


@pytest.fixture
def tab(blank_tab, address):
    blank_tab.enter(address)
    return blank_tab
