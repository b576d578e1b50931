"""Shifts the clock of every runner process at once, as setting the system's clock would."""

import os
import time

_real_time = time.time


def _shifted_time():
    return _real_time() + float(os.readlink(os.environ["CHAOS_CLOCK"]))


time.time = _shifted_time
