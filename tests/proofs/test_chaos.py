import os
import subprocess
import sys
from pathlib import Path

import pytest

from proofs.chaos.sabotage import SABOTAGE, sabotaged_copy

ROOT = Path(__file__).parents[2]


@pytest.mark.skipif(sys.platform != "linux", reason="it finds its processes in /proc")
def test_a_short_run_of_chaos_breaks_no_guarantee():
    done = subprocess.run(
        [sys.executable, "-m", "proofs.chaos", "--kills", "50"],
        cwd=ROOT,
        env={"PATH": os.defpath, "PYTHONPATH": "tests"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count(": 0 violations") == len(SABOTAGE)


@pytest.mark.parametrize("guarantee", SABOTAGE)
def test_each_sabotage_still_fits_the_code(guarantee, tmp_path):
    name, _, broken = SABOTAGE[guarantee]
    source = (sabotaged_copy(guarantee, tmp_path) / "runner" / name).read_text()
    assert broken in source
    compile(source, name, "exec")
