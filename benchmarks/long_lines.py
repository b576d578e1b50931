"""Importing a crontab with one very long line, against a line a tenth as long.

A reader that takes linear time gives a ratio of 10 or less, and a quadratic one gives up to 100.
Timed inside one process, since Python's start would hide the difference.
"""

import tempfile
import time
from pathlib import Path
from statistics import median

from click.testing import CliRunner

from runner.cli import cli
from runner.testing import ScratchHome

ROUNDS = 5
SHORT, LONG = 10_000, 100_000
LINES = {
    "spaces": lambda size: f"0 7 * * * a{' ' * size}b",
    "one word": lambda size: f"0 7 * * * {'a' * size}",
    "redirections": lambda size: f"0 7 * * * a {'>' * size}",
    "nearly a tick": lambda size: f"0 7 * * * {'runner --home x ' * (size // 5)}",
    "variable": lambda size: f" A = a{' ' * size}b \n0 7 * * * /opt/odd.sh",
}


def seconds(line):
    with tempfile.TemporaryDirectory() as scratch:
        home = ScratchHome(Path(scratch))
        crontab = home.write("crontab", f"{line}\n")
        words = ["--home", scratch, "import", str(crontab), "--from", "crontab", "--write"]
        start = time.perf_counter()
        result = CliRunner().invoke(cli, words, catch_exceptions=False)
        took = time.perf_counter() - start
    assert result.exit_code == 0, result.output
    return took


for name, line in LINES.items():
    pairs = [(seconds(line(SHORT)), seconds(line(LONG))) for _ in range(ROUNDS)]
    short, long = map(median, zip(*pairs, strict=True))
    print(f"{name:13} {short * 1000:6.1f} ms, then {long * 1000:6.1f} ms: {long / short:.2f}x")
