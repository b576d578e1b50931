import pytest

from support.graduating import DiskJob


@pytest.fixture
def disk(home, models):
    return DiskJob(home, models)
