"""A tick with nothing to do loads almost nothing, and still misses no change."""

import json
import os

import pytest

from support.helpers import lines, python, wait_until

pytestmark = pytest.mark.cold

TICK = """
import sys
sys.argv[1:] = ["--home", sys.argv[1], "tick", "--wait"]
from runner.__main__ import main
try:
    main()
finally:
    print(*sys.modules)
"""
HEAVY = {"click", "pluggy", "croniter", "sqlite3", "msgspec", "requests", "rich", "filelock"}


def heavy_imports(home):
    return HEAVY & set(python(home, TICK).stdout.split())


def become_idle(home):
    # A file as young as the tick could change again within its timestamp, so it is read again.
    wait_until(lambda: not heavy_imports(home))


def test_an_idle_tick_imports_nothing_heavy_whatever_the_number_of_jobs(home):
    jobs = [
        {"name": f"j{n}", "schedule": "2099-01-01T00:00", "command": "true"} for n in range(500)
    ]
    home.write_registry(jobs)
    assert "pluggy" in heavy_imports(home)
    become_idle(home)


def test_a_busy_tick_of_script_jobs_loads_neither_the_cli_nor_http(home):
    home.add_job("a", schedule="* * * * *", command="true")
    assert not heavy_imports(home) & {"click", "rich", "requests"}
    assert home.history()[0]["status"] == "ok"


@pytest.mark.slow
def test_an_edit_that_keeps_size_and_time_is_seen(home):
    job = {"name": "a", "schedule": "0 0 29 2 1", "command": "echo ran >> log"}
    registry = home.write("registry.json", json.dumps({"jobs": [job | {"enabled": False}]}))
    become_idle(home)
    before = registry.stat()
    text = json.dumps({"jobs": [job | {"schedule": "* * * * *"}]})
    registry.write_text(text.ljust(before.st_size))
    os.utime(registry, ns=(before.st_atime_ns, before.st_mtime_ns))
    home.cli("tick", "--wait")
    assert lines(home, "log") == ["ran"]


@pytest.mark.slow
def test_a_new_drop_in_is_seen(home):
    home.add_job("a", schedule="* * * * *", collector="late")
    become_idle(home)
    home.write(
        "plugins/late.py", "from runner.api import *\nf = collector('late')(lambda ctx: 'x')"
    )
    home.cli("tick", "--wait")
    assert home.history()[0]["status"] == "ok"
