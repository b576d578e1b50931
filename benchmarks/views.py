"""`status`, `why` and the overview with 1,000,000 runs in the ledger, against 10,000.

Timed inside one process, since Python's start would hide a slow query.
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from runner.api import Operator
from runner.base.home import Home
from runner.testing import ScratchHome
from runner_builtins.operator.web import make_app

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.busy_home import fill

ROUNDS = 15


def views(folder, runs):
    job = fill(ScratchHome(folder), runs)[3]
    operator = Operator(Home(folder))
    browser = make_app(operator, "token").test_client()
    browser.get("/?token=token")
    assert job in browser.get("/").text
    return {
        "status": lambda: operator.fresh().status(),
        "why": lambda: operator.fresh().why(job),
        "overview": lambda: browser.get("/"),
    }


def seconds(view):
    start = time.perf_counter()
    view()
    return time.perf_counter() - start


with tempfile.TemporaryDirectory() as scratch:
    small, large = (views(Path(scratch, str(runs)), runs) for runs in (10_000, 1_000_000))
    for name in small:
        pairs = [(seconds(small[name]), seconds(large[name])) for _ in range(ROUNDS)]
        few, many = map(median, zip(*pairs, strict=True))
        print(f"{name:9} {few * 1000:5.1f} ms, then {many * 1000:5.1f} ms: {many / few:.2f}x")
