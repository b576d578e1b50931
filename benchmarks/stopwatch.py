"""Runs a command and all that it leaves behind, and prints what they cost, as JSON. Linux only.

This is a process of its own because a child's peak memory starts at its parent's.
"""

import ctypes
import json
import os
import sys
import time

PR_SET_CHILD_SUBREAPER = 36  # Detached workers become our children, so they are counted.

ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
start, ended = time.perf_counter(), []
os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
try:
    while True:
        ended.append(os.wait4(-1, 0))
except ChildProcessError:
    cost = {
        "wall": time.perf_counter() - start,
        "cpu": sum(usage.ru_utime + usage.ru_stime for *_, usage in ended),
        "mib": max(usage.ru_maxrss for *_, usage in ended) / 1024,
    }
print(json.dumps(cost))
sys.exit(any(status for _, status, _ in ended))
