import re
import subprocess
import sys

import pytest

from support.helpers import CHECKOUT

pytestmark = pytest.mark.slow

WITH_HOURS_TOO_SHORT = """
from proofs.fuzz import main
from runner.base import times
times._UNITS["hr"] = 60
raise SystemExit(main())
"""


def fuzz(*words):
    """In a process of its own, since the engine sets a timer and Hypothesis's home."""
    argv = [sys.executable, *words, "--seed", "1"]
    return subprocess.run(argv, cwd=CHECKOUT, capture_output=True, text=True)


def test_a_short_run_finds_nothing():
    done = fuzz("proofs/fuzz.py", "--inputs", "30")
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.findall(r"(\w+) +30 inputs +[1-9]\d* accepted .* 0 findings", done.stdout) == [
        *("schedules", "durations", "targets", "hermes", "openclaw", "yaml", "crontab", "splitter"),
        *("fields", "webhooks", "commands", "listeners", "page", "json", "feed", "backups"),
        *("cases", "facts", "headers"),
    ]


def test_a_broken_parser_is_reported_with_the_place_and_an_input():
    done = fuzz("-c", WITH_HOURS_TOO_SHORT, "durations", "--inputs", "200")
    finding = r"AssertionError at proofs/fuzzing/schedules.py:\d+: it is read as .*\n +input: .*hr"
    assert done.returncode == 1 and re.search(finding, done.stdout), done.stdout + done.stderr
