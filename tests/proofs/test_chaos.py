import os
import re
import subprocess
import sys

import pytest

from proofs.chaos.sabotage import SABOTAGE, sabotaged_copy
from support.helpers import CHECKOUT


@pytest.mark.skipif(sys.platform != "linux", reason="it finds its processes in /proc")
@pytest.mark.slow
@pytest.mark.timeout(600)
def test_a_short_run_of_chaos_breaks_no_guarantee():
    done = subprocess.run(
        [sys.executable, "-m", "proofs.chaos", "--kills", "50"],
        cwd=CHECKOUT,
        env={"PATH": os.defpath, "PYTHONPATH": "tests"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count(": 0 violations") == len(
        {each.guarantee for each in SABOTAGE.values()}
    )
    faults = ["worker", "script", "ticks", "endpoint faults", "registry edits", "clock jumps"]
    faults += ["copies", "restores", "repairs"]
    faults += ["full disks"] * ("none will be filled" not in done.stdout)
    assert [each for each in faults if not re.search(rf"[1-9]\d* {each}", done.stdout)] == []


@pytest.mark.slow
@pytest.mark.parametrize("name", SABOTAGE)
def test_each_sabotage_still_fits_the_code(name, tmp_path):
    source = (sabotaged_copy(name, tmp_path) / "runner" / SABOTAGE[name].file).read_text()
    assert SABOTAGE[name].broken in source
    compile(source, name, "exec")
