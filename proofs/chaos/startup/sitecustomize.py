"""Every runner process starts with this, since it is on their PYTHONPATH."""

import os
import sys
import time

_real_time = time.time


def _shifted_time():
    """Shifts the clock of all of them at once, as setting the system's clock would."""
    return _real_time() + float(os.readlink(os.environ["CHAOS_CLOCK"]))


time.time = _shifted_time

# A worker that another has started goes on as a fork too. Nobody waits for its process id.
if sys.orig_argv[2:4] == ["-m", "runner.engine.worker"]:
    import forks

    if not forks.is_cold():
        *_, pipe = argv = sys.orig_argv[3:]
        forks.start(os.environ["CHAOS_FORKER"], argv, {n: n for n in (0, 1, 2, int(pipe))})
        os._exit(0)
