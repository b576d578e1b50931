"""The views as a home grows: from 10,000 runs to 1,000,000, and from 125 jobs to 10,000.

Timed inside one process, since Python's start would hide a slow query.
"""

import json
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


def views(folder, runs, more_jobs=0):
    job = fill(home := ScratchHome(folder), runs)[3]
    registry = json.loads(home.read("registry.json"))
    yearly = {"schedule": "0 0 29 2 *", "command": "true"}
    registry["jobs"] += [{"name": f"more-{number}", **yearly} for number in range(more_jobs)]
    home.write("registry.json", json.dumps(registry))
    home.cli("tick", "--wait")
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


def compare(label, small, large):
    pairs = [(seconds(small), seconds(large)) for _ in range(ROUNDS)]
    few, many = map(median, zip(*pairs, strict=True))
    print(f"{label:26} {few * 1000:5.1f} ms, then {many * 1000:5.1f} ms: {many / few:.2f}x")


with tempfile.TemporaryDirectory() as scratch:
    small, long = (views(Path(scratch, str(runs)), runs) for runs in (10_000, 1_000_000))
    for name in small:
        compare(f"{name}, 1,000,000 runs", small[name], long[name])
    for jobs in (1250, 10_000):
        wide = views(Path(scratch, f"{jobs} jobs"), 10_000, jobs - 125)
        compare(f"overview, {jobs:,} jobs", small["overview"], wide["overview"])
        few, many = (len(each["overview"]().data) // 1000 for each in (small, wide))
        print(f"{'':26} {few:5} kB, then {many:5} kB")
