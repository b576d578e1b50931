"""A killed worker's jobs would live on, and could overlap their next runs on another host.

So a shell waits on a pipe from the worker, and runs this module if the pipe just closes.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from runner.api import Host, RunnerError
from runner_builtins.cluster.claims import Claims


@contextmanager
def guarded(home: Path) -> Iterator[None]:
    sweep = [sys.executable, "-P", "-m", "runner_builtins.cluster.guard", str(home)]
    guard = subprocess.Popen(
        ["/bin/sh", "-c", 'read -r goodbye || exec "$@"', "guard", *sweep],
        stdin=subprocess.PIPE,
        start_new_session=True,
    )
    yield
    guard.communicate(b"\n")


if __name__ == "__main__":
    try:
        with Host(sys.argv[1], patience=1) as host:  # Entering it ends the orphans.
            Claims(host).sign_off()
    except RunnerError as error:
        sys.exit(f"The worker died, and the next one must report its runs: {error}")
