"""The toolset `terminal`."""

import os
import select
import signal
import subprocess
import time
from contextlib import suppress

from runner.api import Context, tool

_KEPT_BYTES = 1 << 19  # Of each end. The model sees less, but secrets are masked before that cut.
_SECONDS = 600


@tool("terminal")
def shell(ctx: Context, command: str) -> str:
    """Runs a shell command and returns its output."""
    from runner_builtins.tools.calls import Unsuccessful

    output, deadline = bytearray(), time.monotonic() + _SECONDS
    with subprocess.Popen(
        ctx.confine(["/bin/sh", "-c", command]),
        cwd=ctx.workdir,
        env=ctx.env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        process_group=0,  # Still in the run's session, which the job's timeout ends as a whole.
    ) as child:
        assert child.stdout
        # Not until the end of the pipe, which a child in the background may hold open.
        while time.monotonic() < deadline:
            has_ended = child.poll() is not None
            is_ready = select.select([child.stdout], [], [], 0 if has_ended else 0.05)[0]
            if data := os.read(child.stdout.fileno(), 1 << 16) if is_ready else b"":
                output += data
                del output[_KEPT_BYTES:-_KEPT_BYTES]
            elif has_ended:
                break
            else:
                time.sleep(0.01)
        else:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            output += b"\n[killed after %d s]" % _SECONDS
    text = output.decode(errors="replace")
    if child.returncode:
        return Unsuccessful(f"{text}\n[exit code {child.returncode}]")
    return text or "[no output]"
